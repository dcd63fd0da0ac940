"""Whole runs through each interface, start-up and files included: python Testing/benchmarks/interfaces.py

The floor of a command is a Python that imports SimpleITK and reads the same files. That of batch mode is a Slicer that
starts and exits.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import SimpleITK as sitk

from common import data_folder, lesion, organ, timed
from main_job import as_images
from real_slicer import ROOT, run_script, why_not
from SegConsensusLib.model.table import Table

READ = "import sys, SimpleITK as s; [s.ReadImage(path) for path in sys.argv[1:]]"
LIBRARY = "import sys, SegConsensusLib as sc; sc.evaluate(sys.argv[1:])"
LOAD_MODULE = """import runpy, sys, time
start = time.perf_counter()
runpy.run_path({module!r})
print("SECONDS", time.perf_counter() - start, flush=True)
sys.exit(0)
"""


def python(*arguments):
    return timed(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), 4, 5)[0]


def slicer(script, *arguments):
    seconds, process = timed(lambda: run_script(script, *arguments, window=False, module=None), 8, 3)
    assert process.returncode == 0, process.stderr
    return seconds, process.stdout


def cases(folder):
    for name, make in (("lesion", lesion), ("organ", organ)):
        paths = [folder / f"{name}{i}.nii.gz" for i in range(4)]
        for image, path in zip(as_images(make()), paths):
            sitk.WriteImage(image, path)
        yield f"{name}, 4 raters", paths
    if data := data_folder():
        yield "LIDC nodule, 4 raters", sorted(data.glob("lidc/LIDC-IDRI-0003/*"))
        yield "21 organs, 2 raters", sorted(data.glob("head_neck/label_maps/0522c0017/*"))


def main(folder):
    print(f"segconsensus --help: {python('-m', 'SegConsensusLib', '--help'):.3f} s")
    if not why_not():
        (folder / "load.py").write_text(LOAD_MODULE.format(module=str(ROOT / "SegConsensus" / "SegConsensus.py")))
        empty, text = slicer(folder / "load.py")
        module = float(text.split("SECONDS")[1].split()[0])
        print(f"Slicer starts and exits in {empty:.2f} s; the module takes {module:.3f} s")
    rows = []
    for name, paths in cases(folder):
        evaluate = ["evaluate", *paths, "--force", "--out", folder / "out"]
        consensus = ["consensus", *paths, "--force", "--out", folder / "out.seg.nrrd"]
        row = {"case": name, "floor_s": python("-c", READ, *paths), "script_s": python("-c", LIBRARY, *paths)}
        row |= {f"{command[0]}_s": python("-m", "SegConsensusLib", *command) for command in (consensus, evaluate)}
        if not why_not():
            row["batch_s"] = slicer(ROOT / "SegConsensus" / "Scripts" / "batch.py", *evaluate)[0]
        rows.append(row)
    print(Table(rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
