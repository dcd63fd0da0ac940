"""Each function of in_slicer/check_*.py is a test. A file runs in one real Slicer, which must exit cleanly."""

import functools
import json
import re
import tempfile
from pathlib import Path

import pytest

from real_slicer import run_script, why_not

pytestmark = pytest.mark.skipif(bool(why_not()), reason=why_not())

FOLDER = Path(__file__).parent / "in_slicer"
CHECKS = [
    pytest.param(path.stem, name, marks=pytest.mark.xdist_group(path.stem), id=f"{path.stem}-{name}")
    for path in sorted(FOLDER.glob("check_*.py"))
    for name in re.findall(r"^def (test_\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
]


@functools.cache
def outcomes(module):
    with tempfile.TemporaryDirectory() as folder:
        process = run_script(FOLDER / "driver.py", module, folder)
        record = Path(folder) / "outcomes.json"
        return json.loads(record.read_text()) if record.exists() else {}, process


@pytest.mark.parametrize(("module", "name"), CHECKS)
def test_in_real_slicer(module, name):
    failures, process = outcomes(module)
    assert name in failures, process.stdout + process.stderr
    assert not failures[name], failures[name]
    assert process.returncode == 0, process.stdout + process.stderr
