"""Inputs of other sizes and kinds, beside the fastest peer: python Testing/benchmarks/odd_inputs.py [WORD ...]"""

import sys

import numpy as np
from scipy import ndimage

from common import SPACING, lesion, simulated_raters
from main_job import compared, scoring, stapling, voting


def tiny():
    return simulated_raters((3, 2.5, 2.5), 0.4, 4, (8, 12, 12))


def picture():
    return [mask[1:2] for mask in simulated_raters((400, 300, 380), 3.0, 4, (3, 1024, 1024), (400.0, 0.75, 0.75))]


def tall():
    return simulated_raters((500, 60, 70), 1.0, 2, (1000, 512, 512), (1.0, 0.75, 0.75))


def crowd(n):
    return lesion(n, shape=(32, 96, 96))


def many_labels(n=2, labels=117, shape=(100, 256, 256)):
    """A body-sized partition into cells, whose seeds each simulated rater places a little differently."""
    rng = np.random.default_rng(0)
    seeds, coarse = rng.uniform(0.1, 0.9, (labels, 3)), tuple(length // 2 for length in shape)
    z, y, x = np.ogrid[tuple(slice(-1, 1, length * 1j) for length in shape)]
    maps = []
    for _ in range(n):
        marks = np.zeros(coarse, np.uint8)
        marks[tuple((seeds * coarse + rng.normal(0, 0.5, seeds.shape)).astype(int).T)] = np.arange(1, labels + 1)
        nearest = ndimage.distance_transform_edt(marks == 0, return_distances=False, return_indices=True)
        maps.append(marks[tuple(nearest)].repeat(2, 0).repeat(2, 1).repeat(2, 2) * (x * x + y * y + z * z < 0.9))
    return maps


def rows():
    yield "scores, 8 x 12 x 12", lambda: scoring([(tiny(), SPACING)])
    yield "STAPLE, 8 x 12 x 12", lambda: stapling(tiny())
    yield "vote, 8 x 12 x 12", lambda: voting(tiny())
    yield "scores, 2D, 1024 x 1024", lambda: scoring([(picture(), SPACING)])
    yield "STAPLE, 2D, 1024 x 1024", lambda: stapling(picture())
    yield "scores, 512 x 512 x 1000", lambda: scoring([(tall(), (1.0, 0.75, 0.75))])
    yield "vote, 512 x 512 x 1000", lambda: voting(tall())
    yield "scores, 117 labels", lambda: scoring([(many_labels(), SPACING)])
    yield "vote, 117 labels, 3 raters", lambda: voting(many_labels(3))
    for n in (2, 9, 33, 200):
        yield f"STAPLE, {n} raters", lambda n=n: stapling(crowd(n))
        yield f"vote, {n} raters", lambda n=n: voting(crowd(n))
    for n in (9, 33):
        yield f"scores, {n} raters", lambda n=n: scoring([(crowd(n), SPACING)])
    for kind, convert in {
        "Fortran order": np.asfortranarray,
        "int64": lambda mask: mask.astype(np.int64),
        "float32": lambda mask: mask.astype(np.float32),
    }.items():
        yield f"scores, lesion, {kind}", lambda convert=convert: scoring([(lesion(2), SPACING)], convert)


if __name__ == "__main__":
    print(compared(rows(), sys.argv[1:]))
