"""The area convention against surface-distance, and point-to-surface against vtkDistancePolyDataFilter.

    python Testing/benchmarks/surfaces.py

With SEGCONSENSUS_TEST_DATA set, real organs are compared too.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import surface_distance

import common
import SegConsensusLib as sc

sys.path.append(str(Path(__file__).parents[1]))
import mesh_oracle


def cpu_time(work):
    """The first run's time, which includes making tables, the best time, and the result."""
    times = []
    while len(times) < 7 and sum(times) < 1.5:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return times[0], min(times), result


def by_peer(a, b, spacing):
    found = surface_distance.compute_surface_distances(a, b, spacing)
    return [
        *surface_distance.compute_average_surface_distance(found),
        surface_distance.compute_robust_hausdorff(found, 95),
        surface_distance.compute_surface_dice_at_tolerance(found, 1.0),
    ]


def measure(name, pairs, spacing):
    """We start from the arrays. VTK is handed its meshes."""

    def ours(columns, **options):
        return [[row[c] for c in columns] for row in (sc.compare(a, b, spacing, **options) for a, b in pairs)]

    area = ("mean_to_reference_mm", "mean_from_reference_mm", "hd95_mm", "surface_dice")
    p2s = ("p2s_to_reference_mm", "p2s_from_reference_mm")
    meshes = [[mesh_oracle.mesh(mask, spacing) for mask in pair] for pair in pairs]
    jobs = {
        "area": (lambda: ours(area, convention="area"), lambda: [by_peer(a, b, spacing) for a, b in pairs]),
        "p2s": (
            lambda: ours(p2s, extra_metrics="point_to_surface"),
            lambda: [mesh_oracle.directed_means(*pair) for pair in meshes],
        ),
    }
    for score, (own, peer) in jobs.items():
        (first, best, found), (_, theirs, expected) = cpu_time(own), cpu_time(peer)
        apart = np.max(np.abs(np.subtract(found, expected)) / np.maximum(expected, 1e-9))
        print(
            f"{name:24} {score:5} {1000 * best:7.1f} ms, peer {1000 * theirs:8.1f} ms: {theirs / best:5.1f}x "
            f"(first call {theirs / first:5.1f}x); largest relative difference {apart:.0e}"
        )


def real_organs(folder):
    case = sc.Case.of([sc.read(path) for path in sorted(folder.glob("*.nii.gz"))])
    pairs = []
    for masks in case.masks.values():
        both = sc.Mask.union(list(masks.values()))
        if all(mask.count for mask in masks.values()):
            pairs.append([mask.window(both.start, both.data.shape) for mask in masks.values()])
    measure(f"{len(pairs)} real organs, cropped", pairs, case.grid.spacing)


if __name__ == "__main__":
    warnings.simplefilter("ignore", DeprecationWarning)
    sc.Options()  # Importing the library is not part of a first call.
    for name, make in {"organ": common.organ, "lesion": common.lesion}.items():
        a, b = (mask.view(bool) for mask in make(2))
        measure(name, [(a, b)], common.SPACING)
        measure(f"{name} moved by 15 mm", [(a, np.roll(b, 20, axis=2))], common.SPACING)
    if data := common.data_folder():
        real_organs(data / "head_neck" / "label_maps" / "0522c0017")
