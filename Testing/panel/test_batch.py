"""Batch mode, and the module's cost at start-up, in real Slicer."""

import zipfile

import pytest

import SegConsensusLib as sc
from real_slicer import ROOT, run_script, why_not

pytestmark = pytest.mark.skipif(bool(why_not()), reason=why_not())


def batch(*arguments):
    return run_script(
        ROOT / "SegConsensus" / "Scripts" / "batch.py", *arguments, window=False, module=None, timeout=120
    )


def test_evaluate_gives_the_librarys_tables_and_a_scene(demo_inputs, tmp_path):
    raters, scene = sorted(demo_inputs.glob("rater*")), tmp_path / "scene.mrb"
    process = batch("evaluate", *raters, "--out", tmp_path / "out", "--save-scene", scene)
    assert process.returncode == 0, process.stdout + process.stderr
    found = (tmp_path / "out" / "raters.csv").read_text().splitlines()
    expected = sc.evaluate(raters).raters.to_csv().splitlines()
    assert [line[:50] for line in found] == [line[:50] for line in expected]
    assert any("Consensus" in name for name in zipfile.ZipFile(scene).namelist())


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["consensus", "absent.nii", "gone.nii", "--out", "x.nrrd"], 1, "absent.nii"),
        (["evaluate"], 2, "required"),
        (["evaluate", "--help"], 0, "--algorithm"),
    ],
)
def test_it_always_exits_with_the_commands_code(arguments, code, text):
    process = batch(*arguments)
    assert (process.returncode, text in process.stdout + process.stderr) == (code, True), process.stderr


def test_the_module_loads_none_of_the_library_when_slicer_starts(tmp_path):
    script = tmp_path / "start.py"
    script.write_text("import sys, slicer\nslicer.modules.segconsensus\nsys.exit('SegConsensusLib' in sys.modules)\n")
    assert run_script(script, window=False, timeout=60).returncode == 0
