"""The Atlas tab, by mouse."""

import numpy as np

from node_helpers import image_node, rounded
from scene_helpers import exported, volume_array
from SegConsensusLib.segment.atlas import read_library, segment_with_atlases
from segment.atlas_phantoms import library, write_library

PAIRS = library(4, (20, 24, 26))


def test_a_segmentation_equals_the_librarys_shows_its_probability_and_joins_the_evaluation(user):
    ui, (image, labels) = user.open("atlas"), PAIRS["s1"]
    folder = write_library(user.folder / "library", dict(list(PAIRS.items())[1:]))
    user.choose(ui.image, volume := image_node(user.scene, image))
    assert not ui.segment.enabled and "library" in ui.why.text
    user.answer(folder)
    user.click(ui.libraryFolder)
    user.click(ui.segment)
    expected = segment_with_atlases(rounded(image), folder)
    assert np.array_equal(exported(user.logic.results["atlas"], volume), expected)
    assert user.column(ui.fit, 0) == expected.fit["atlas"] and user.fits_the_dock()
    user.choose(ui.overlay, "2")
    shown = volume_array(user.logic.results["atlas overlay"])[1:-1, 1:-1, 1:-1]
    assert np.allclose(shown, expected.probabilities["2"].data)
    user.reopen_scene()
    assert ui.overlay.currentText == "2" and ui.library.text == str(folder)
    user.click(ui.join)
    assert user.current_tab == "inputs"
    inputs = user.open("inputs")
    user.choose(inputs.node, image_node(user.scene, labels, "truth", "vtkMRMLLabelMapVolumeNode"))
    user.click(inputs.add)
    user.click(inputs.apply)
    assert min(user.logic.evaluation.pairwise.where(test="Atlas")["dice"]) > 0.7


def test_a_library_is_built_from_the_scene_and_checked_by_leaving_one_out(user):
    ui = user.open("atlas")
    user.type(ui.library, str(user.folder / "new"))
    for image, labels in list(PAIRS.values())[:3]:
        user.choose(ui.image, image_node(user.scene, image, "Jane Doe"))
        user.choose(ui.labels, image_node(user.scene, labels, "labels", "vtkMRMLLabelMapVolumeNode"))
        user.click(ui.add)
    assert [atlas.name for atlas in read_library(user.folder / "new")] == ["atlas", "atlas_2", "atlas_3"]
    user.answer(user.folder)
    user.click(ui.validate)
    assert user.column(ui.scores, 1) == ["3", "3"] and min(map(float, user.column(ui.scores, 2))) > 0.7
    assert (user.folder / "summary.csv").exists() and user.fits_the_dock()
