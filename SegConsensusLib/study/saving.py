"""An evaluation as a folder of files."""

import dataclasses
import hashlib
import json
import platform
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import SimpleITK as sitk

from .. import __version__
from ..files.images import write_image
from ..files.seg_nrrd import write_segments
from ..model.atomic import atomic_folder, file_names
from ..model.errors import InputError
from ..model.progress import Progress, report
from ..model.source import Source
from .evaluation import Evaluation

RECORD = "run.json"
FORMAT_VERSION = 1


def check_folder(folder: Path, *, force: bool) -> None:
    """Refuse, before any work is done, a folder that already holds results."""
    if (folder / RECORD).exists() and not force:
        raise InputError(
            f"{folder} already holds results. Choose another folder, or replace them with --force (force=True)."
        )


def save(evaluation: Evaluation, folder: Path, *, force: bool, nifti: bool, progress: Progress | None) -> Path:
    check_folder(folder, force=force)
    inputs = [path for source in evaluation.case.sources.values() for path in source.files]
    earlier = _earlier_outputs(folder)
    with atomic_folder(folder, force=force, inputs=inputs, last=RECORD) as stage:
        write_results(evaluation, stage, nifti=nifti, progress=progress)
        outputs = sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())
        text = json.dumps(run_record(evaluation) | {"outputs": outputs}, indent=2, default=repr)
        (stage / RECORD).write_text(text + "\n", encoding="utf-8")
    # What the earlier run wrote and this one did not would pass for a result of this one.
    kept = {path.resolve() for path in (*inputs, *(folder / name for name in outputs))}
    for path in earlier - kept:
        path.unlink(missing_ok=True)
    return folder


def write_results(evaluation: Evaluation, folder: Path, *, nifti: bool, progress: Progress | None = None) -> None:
    """Write the tables and volumes into an empty folder."""
    for name, table in evaluation.tables.items():
        table.to_csv(folder / f"{name}.csv")
    stems = file_names(evaluation.case.structures) if evaluation.consensus else {}
    steps = len(evaluation.consensus) + len(stems)
    for i, (method, consensus) in enumerate(evaluation.consensus.items()):
        report(progress, i / steps, "Saving the consensus")
        source = consensus.source
        write_segments(source, folder / f"consensus_{method}.seg.nrrd")
        if nifti and source.exclusive:
            write_image(source.label_map().to_image(), folder / f"consensus_{method}.nii.gz")
        elif nifti:
            (folder / f"consensus_{method}").mkdir()
            for structure, mask in source.structures.items():
                write_image(mask.to_image(), folder / f"consensus_{method}" / f"{stems[structure]}.nii.gz")
    for i, (structure, stem) in enumerate(stems.items(), len(evaluation.consensus)):
        report(progress, i / steps, "Saving the fuzzy truth")
        fields = {"fuzzy": evaluation.fuzzy(structure)}
        for method, consensus in evaluation.consensus.items():
            estimate = consensus[structure]
            if estimate.sensitivity is not None and estimate.paint:
                fields[f"probability_{method}"] = estimate.paint()
        for kind, field in fields.items():
            (folder / kind).mkdir(exist_ok=True)
            write_image(field.to_image(cropped=not nifti), folder / kind / f"{stem}.{'nii.gz' if nifti else 'nrrd'}")


def run_record(evaluation: Evaluation) -> dict[str, Any]:
    """All that is needed to repeat the run, and to tell whether the inputs have changed."""
    case = evaluation.case
    values = next(iter(evaluation.consensus.values())).source.values if evaluation.consensus else {}
    return {
        "format_version": FORMAT_VERSION,
        "versions": versions(),
        "options": evaluation.options.to_dict(),
        "grid": dataclasses.asdict(case.grid),
        "inputs": [
            {"name": name, "role": case.role(name)} | _identity(source) for name, source in case.sources.items()
        ],
        "structures": {name: {"label": values.get(name), "matched": match} for name, match in case.matches.items()},
        "notes": evaluation.notes,
    }


def versions() -> dict[str, str]:
    return {
        "segconsensus": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "scipy": scipy.__version__,
        "SimpleITK": sitk.Version.VersionString(),
    }


def _identity(source: Source) -> dict[str, Any]:
    """The hash of each file; for an input in memory, one of its voxels."""
    if source.files:
        return {"files": [{"name": path.name, "sha256": digest} for path, digest in source.files.items()]}
    digest = hashlib.sha256()
    for name, mask in source.structures.items():
        digest.update(repr((name, mask.start, mask.stop)).encode() + np.packbits(mask.data).tobytes())
    return {"voxels_sha256": digest.hexdigest()}


def _earlier_outputs(folder: Path) -> set[Path]:
    try:
        paths = {(folder / name).resolve() for name in json.loads((folder / RECORD).read_bytes())["outputs"]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return {path for path in paths if path.is_relative_to(folder.resolve()) and path.is_file()}
