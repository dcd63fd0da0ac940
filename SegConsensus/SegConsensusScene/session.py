"""The evaluation that a scene holds, and every step that the panel and the console take on it."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import SimpleITK as sitk

import SegConsensusLib as sc
from SegConsensusLib.consensus.registry import ESTIMATORS
from SegConsensusLib.files.options import ReadOptions
from SegConsensusLib.files.read import is_path, named_inputs, read_all, read_intensities
from SegConsensusLib.model.atomic import PathLike
from SegConsensusLib.model.errors import InputError
from SegConsensusLib.model.grid import Grid
from SegConsensusLib.model.progress import Progress
from SegConsensusLib.model.source import Source
from SegConsensusLib.model.table import Table
from SegConsensusLib.study.evaluation import Evaluation
from SegConsensusLib.study.options import CaseOptions, Options

from . import views
from .plots import plot_scores
from .results import Results, fingerprint, is_result, source_fingerprint
from .segmentations import add_segments, add_source, set_segments
from .settings import Settings
from .sources import Input, is_input, read_inputs
from .steps import Steps, run
from .tables import set_table
from .viewer import View, Viewer
from .volumes import Node, set_volume, volume_grid

_OPENED = "SegConsensus.Opened"
_SESSIONS: weakref.WeakValueDictionary[Node, Session] = weakref.WeakValueDictionary()


class Session:
    """One for each scene, so that console and panel see the same results.

    A method that ends in "-ing" is the ``Steps`` form of the one beside it, for the panel.
    """

    def __init__(self, scene: Node) -> None:
        self.scene = scene
        self.settings = Settings(scene)
        self.results = Results(self.settings)
        self.viewer: Viewer | None = None
        self._mark: object = None
        self.listeners: list[Callable[[], None]] = []
        scene.AddObserver(scene.StartCloseEvent, lambda *_: self._set_viewer(None))

    @classmethod
    def of(cls, scene: Node) -> Session:
        return _SESSIONS.get(scene) or _SESSIONS.setdefault(scene, cls(scene))

    @property
    def evaluation(self) -> Evaluation | None:
        return self.viewer.evaluation if self.viewer else None

    @property
    def options(self) -> Options:
        return Options.of(**self.settings.get("Options", {}))

    @property
    def view(self) -> View:
        view = View(**self.settings.get("View", {}))
        return self.viewer.fitted(view) if self.viewer else view

    @property
    def is_current(self) -> bool:
        """Whether the scene's results are those in memory, and not those of a scene that was opened since."""
        return self.viewer is not None and self._mark == self.settings.get("Fingerprint")

    def set_options(self, **changes: Any) -> None:
        """Change the options of the next evaluation; None stands for the default."""
        self.settings.update("Options", changes)
        self.notify()

    def set_method(self, method: str) -> None:
        """Choose the consensus that is put in the scene."""
        others = self.settings.get("Options", {}).get("methods", Options.methods)
        self.set_options(methods=[method, *(name for name in others if name != method and name in Options.methods)])

    # Inputs

    def segments(self, node: Node, role: str = "rater") -> list[Input]:
        """Each segment of a node as a source of its own."""
        return [Input(node, segment, role) for segment in node.GetSegmentation().GetSegmentIDs()]

    def unused_nodes(self) -> list[Node]:
        """The segmentations and labelmaps that are neither inputs nor results."""
        used = [item.node for item in self.settings.inputs]
        found = [node for node in self.scene.GetNodes() if is_input(node) and not node.GetHideFromEditors()]
        return [node for node in found if node not in used and not is_result(node)]

    def add_inputs(self, inputs: Iterable[Input]) -> None:
        known = {(item.node, item.segment): item for item in (*self.settings.inputs, *inputs)}
        self.settings.inputs = list(known.values())
        self.notify()

    def add_files(self, paths: Sequence[PathLike], **options: Any) -> list[Node]:
        """Load files of any format that the library reads, as segmentation nodes."""
        return run(self.adding_files(paths, ReadOptions.of(**options)))

    def adding_files(self, paths: Sequence[PathLike], options: ReadOptions) -> Steps[list[Node]]:
        named, grid = named_inputs({"rater": paths})[0], self.reference_grid()
        nodes = []
        for source in (yield lambda progress: read_all(named, options, progress, reference=grid)):
            nodes.append(add_source(self.scene, source))
            yield None
        return nodes

    def add_image(self, image: Any, name: str) -> Node:
        """Show a SimpleITK image as a new volume."""
        node = self.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
        set_volume(node, Grid.of_image(image), sitk.GetArrayViewFromImage(image))
        node.CreateDefaultDisplayNodes()
        views.set_background(self.scene, node)
        return node

    def load_demo(self) -> tuple[list[Node], list[Node]]:
        """Add the phantom, make it the inputs, and return the simulated raters' nodes and the algorithm's."""
        return run(self.loading_demo())

    def loading_demo(self) -> Steps[tuple[list[Node], list[Node]]]:
        demo = yield lambda _: sc.demo()
        volume = self.add_image(demo.image, "Phantom CT")
        volume.GetDisplayNode().SetAutoWindowLevel(False)
        volume.GetDisplayNode().SetWindowLevel(320, 60)
        raters, algorithms = ([add_source(self.scene, s) for s in group] for group in (demo.raters, demo.algorithms))
        self._choose(raters, algorithms, volume, {})
        self.settings.set("View", {"structure": "lesion"})
        views.frame(self.scene, demo.raters[0].structures["liver"])
        return raters, algorithms

    def reference_grid(self) -> Grid | None:
        node = self.settings.node("Reference")
        return node and volume_grid(node)

    # Evaluating

    def evaluate(
        self,
        raters: Iterable[Any] | None = None,
        algorithms: Iterable[Any] = (),
        *,
        reference: Node | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Evaluation:
        """Evaluate nodes, ``segments`` of a node, or files, and put the results in the scene.

        Keywords are the library's options. Without raters, the inputs and options of the panel are used.
        """
        if raters is not None:
            checked = Options.of(**options).to_dict()
            self._choose(raters, algorithms, reference, {name: checked[name] for name in options})
        elif options:
            self.set_options(**options)
        return run(self.evaluating(options=Options.of(**self.settings.get("Options", {}) | options)), progress)

    def evaluating(self, *, options: Options | None = None, arrange: bool = True) -> Steps[Evaluation]:
        """With ``arrange`` off, the layout, the views and the inputs' visibility stay as they are."""
        options = options or self.options
        groups, grid, mark = yield from self._gathering()
        evaluation = yield lambda progress: sc.evaluate(*groups, reference=grid, options=options, progress=progress)
        yield from self.presenting(evaluation, arrange=arrange)
        self._set_mark(mark)
        return evaluation

    def restoring(self) -> Steps[bool]:
        """Take up the results of a scene that was opened, if its inputs and options are still those of the results."""
        stored = self._mark = self.settings.get("Fingerprint")
        self._set_viewer(None)
        if stored and len(self.settings.inputs) > 1:
            groups, grid, mark = yield from self._gathering()
            if mark == stored:
                options = self.options
                evaluation = yield lambda p: sc.evaluate(*groups, reference=grid, options=options, progress=p)
                self._set_viewer(Viewer(self.results, evaluation))
                return True
        return False

    def opening(self, evaluation: Evaluation) -> Steps[None]:
        """Bring an evaluation that was made outside the scene into it, with its sources and its image.

        The nodes of the one that was opened before make way, unless they have been edited.
        """
        case = evaluation.case
        image = None if evaluation.image is None else (yield lambda _: read_intensities(evaluation.image))
        for node in [node for node in self.scene.GetNodes() if node.GetAttribute(_OPENED)]:
            if node.GetAttribute(_OPENED) == fingerprint(node):
                self.results.remove(node)
        volume = None if image is None else self.add_image(image, "Image")
        nodes = {}
        for name in case.sources:
            drawn = [(s, masks[name], case.labels[s]) for s, masks in case.masks.items() if not case.lacks(name, s)]
            nodes[name] = add_source(self.scene, Source.of_masks(name, case.grid, drawn))
            yield None
        for node in filter(None, (volume, *nodes.values())):
            node.SetAttribute(_OPENED, fingerprint(node))
        # The nodes hold the structures as they were read and matched, so those options have done their work.
        done = {*CaseOptions.__dataclass_fields__} - {"rater_of"}
        options = {key: value for key, value in evaluation.options.to_dict().items() if key not in done}
        self._choose([nodes[name] for name in case.raters], [nodes[name] for name in case.algorithms], None, options)
        yield from self.presenting(evaluation)
        self._set_mark((yield from self._gathering())[2])

    def presenting(self, evaluation: Evaluation, *, arrange: bool = True) -> Steps[None]:
        viewer = Viewer(self.results, evaluation)
        self._set_mark(None)
        self.viewer = viewer
        if arrange:
            views.set_layout(self.scene, "images" if evaluation.case.grid.shape[0] > 1 else "picture")
            if (reference := self.settings.node("Reference")) is not None:
                views.set_background(self.scene, reference)
            for item in self.settings.inputs:
                views.hide(self.scene, item.node)
            viewer.centre(self.view)
        if viewer.method:
            name = f"Consensus ({ESTIMATORS[viewer.method].title})"
            with self.results.updating("consensus", "vtkMRMLSegmentationNode", name) as node:
                node.GetDisplayNode().SetOpacity2DFill(0.15)
                set_segments(node, evaluation.consensus[viewer.method].source)
        else:
            self.results.discard("consensus")
        yield None
        for key in self.results.keys():  # noqa: SIM118
            if key.startswith("table ") and key.removeprefix("table ") not in evaluation.tables:
                self.results.discard(key)
        for name, table in evaluation.tables.items():
            self.put_table(name, table)
            yield None
        self.update_plot()
        self.notify()
        yield from self.showing()

    # Looking

    def show(self, **view: Any) -> None:
        """Change what the views show: ``structure``, ``overlay``, ``alpha``, ``pair``, ``outlines``, ``surface``."""
        run(self.showing(**view))

    def showing(self, **changes: Any) -> Steps[None]:
        """The choice is stored at once, so it holds even if a later one cuts the drawing short."""
        viewer, before = self._viewer(), self.view
        view = dataclasses.replace(before, **changes)
        viewer.check(view)
        view = viewer.fitted(view)
        self.settings.set("View", dataclasses.asdict(view))
        if view.structure != before.structure:
            viewer.centre(view)
        return self._drawing(viewer, view)

    def _drawing(self, viewer: Viewer, view: View) -> Steps[None]:
        yield from viewer.drawing(view)
        self.notify()

    def jump_to_worst(self) -> Sequence[float]:
        """Centre the slices where the shown pair lies farthest apart, or the raters spread most; the point in RAS."""
        self.show(surface=True)
        if (surface := self._viewer().surface) is None:
            raise InputError("There is no distance to show, because a mask is empty.")
        views.jump(self.scene, surface.worst)
        return surface.worst.tolist()

    def save_cut(self) -> Node:
        """Keep the alpha cut as a new segment of the segmentation "Alpha cuts", which is never updated."""
        cut, node = self._viewer().cut(self.view), self.settings.node("SavedCuts")
        if node is None:
            node = add_source(self.scene, cut.renamed("Alpha cuts"))
            self.settings.set_node("SavedCuts", node)
            self.results.file(node)
        else:
            add_segments(node, cut)
        return node

    def put_table(self, name: str, table: Table) -> Node:
        with self.results.updating(f"table {name}", "vtkMRMLTableNode", name.replace("_", " ").capitalize()) as node:
            set_table(node, table)
        return node

    def show_table(self, name: str = "pairwise") -> Node:
        node = self.put_table(name, getattr(self._viewer().evaluation, name))
        views.show_table(self.scene, node)
        return node

    def update_plot(self) -> Node:
        return plot_scores(self.results, self._viewer().evaluation, self.settings.get("Metric", "miccai_score"))

    def show_plot(self, metric: str = "miccai_score") -> Node:
        """Plot the raters' agreement among themselves beside the algorithms'."""
        if metric not in self._viewer().evaluation.pairwise.columns:
            raise InputError(f"There is no metric {metric!r}.")
        self.settings.set("Metric", metric)
        chart = self.update_plot()
        views.show_chart(self.scene, chart)
        return chart

    def export(self, folder: PathLike, **options: Any) -> Path:
        """Write all that ``segconsensus evaluate`` saves."""
        return self._viewer().evaluation.save(folder, **options)

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    def _viewer(self) -> Viewer:
        if not self.is_current and not run(self.restoring()):
            raise InputError("There are no current results. Evaluate first.")
        assert self.viewer
        return self.viewer

    def _set_mark(self, mark: object) -> None:
        self._mark = mark
        self.settings.set("Fingerprint", mark)

    def _set_viewer(self, viewer: Viewer | None) -> None:
        self.viewer = viewer
        self.notify()

    def _choose(self, raters: Iterable[Any], algorithms: Iterable[Any], reference: Node, options: Mapping) -> None:
        self.settings.set_node("Reference", reference)
        inputs = []
        for role, group in (("rater", raters), ("algorithm", algorithms)):
            items: list[Any] = [group] if is_input(group) or is_path(group) else list(group)
            loaded = iter(self.add_files([item for item in items if is_path(item)]))
            for item in items:
                item = next(loaded) if is_path(item) else item
                if not isinstance(item, Input) and not is_input(item):
                    named = item.GetName() if hasattr(item, "GetName") else repr(item)
                    raise InputError(f"{named} is not a segmentation or labelmap node.")
                inputs.append(
                    dataclasses.replace(item, role=role) if isinstance(item, Input) else Input(item, "", role)
                )
        self.settings.inputs = inputs
        self.settings.set("Options", dict(options))
        self.settings.set("NonePicked", False)
        self.notify()

    def _gathering(self) -> Steps[tuple[list[dict[str, Source]], Grid | None, list[Any]]]:
        """The raters and algorithms as they are now, the reference grid, and a fingerprint of these and the options."""
        self.settings.check_version()
        inputs, grid, options = self.settings.inputs, self.reference_grid(), self.settings.get("Options", {})
        sources = yield from read_inputs(inputs, grid)
        groups = [{s.name: s for s, i in zip(sources, inputs) if i.role == role} for role in ("rater", "algorithm")]
        marks = yield lambda _: [{name: source_fingerprint(s) for name, s in group.items()} for group in groups]
        return groups, grid, [options, grid and list(grid.shape), marks]
