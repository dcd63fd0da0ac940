"""A command's result as a scene bundle."""

from pathlib import Path

from SegConsensusLib.model.atomic import atomic_file, check_target
from SegConsensusLib.model.errors import InputError
from SegConsensusLib.model.source import Source
from SegConsensusLib.study.evaluation import Evaluation

from .loading import opening
from .segmentations import add_source
from .session import Session
from .steps import run
from .volumes import Node


def check_bundle(path: Path, *, force: bool) -> None:
    if path.suffix.lower() != ".mrb":
        raise InputError(f"{path}: A scene's name ends in .mrb.")
    check_target(path, force=force)


def save_result(scene: Node, result: object, path: Path, *, force: bool) -> None:
    """Put an evaluation, a segmentation or tables into the scene, and save that."""
    session = Session.of(scene)
    if isinstance(result, Evaluation):
        run(opening(session, result))
    elif isinstance(source := getattr(result, "source", result), Source):
        add_source(scene, source)
    elif tables := getattr(result, "tables", None):
        for name, table in tables.items():
            session.put_table(f"table {name}", name, table)
    else:
        raise InputError("This command makes nothing that a scene could hold; leave out --save-scene.")
    with atomic_file(path, force=force) as target:
        if not scene.WriteToMRB(str(target)):
            raise InputError(f"Cannot write {path}.")
