"""What users stored opens in every later release. The folders beside this file are never made again: add one a version.

In each, simulated raters drew boxes 4, 6 and 7 voxels wide (case 007 and the scene) or 3, 5 and 5 (case 008).
"""

import shutil
from pathlib import Path

import pytest

import SegConsensusLib as sc

VERSIONS = sorted(Path(__file__).parent.glob("version*"))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "moved")


def test_a_cohorts_results_open_with_their_options_and_cases(stored):
    cohort = sc.open_cohort(stored / "cohort")
    assert (cohort.cases, cohort.options.convention) == (("007", "008"), "medpy")
    assert cohort.pairwise.where(test="ann", reference="bob")["dice"] == pytest.approx([8 / 10, 6 / 8])
    assert cohort.evaluate("008").pairwise.where(test="net", reference="bob")["dice"] == [1]


def test_a_manifest_runs_again_into_its_results(stored):
    cohort = sc.cohort(stored / "study" / "manifest.csv", stored / "cohort")
    assert cohort.pairwise.where(test="net", reference="ann")["dice"] == pytest.approx([8 / 11, 6 / 8])


def test_a_scene_opens_with_its_inputs_options_and_results(stored, logic, scene):
    assert scene.ReadFromMRB(str(stored / "scene.mrb"))
    logic.show()
    assert (logic.evaluation.case.algorithms, logic.session.view.pair) == (("net",), ("net", "ann"))
    assert logic.evaluation.pairwise[0]["convention"] == "medpy"
    assert logic.evaluation.pairwise[0]["dice"] == pytest.approx(8 / 10)
    assert not [node for node in scene.GetNodes() if "(kept)" in (node.GetName() or "")]
