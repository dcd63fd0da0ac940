"""Inputs of other sizes and kinds, beside the fastest peer: python Testing/benchmarks/odd_inputs.py [WORD ...]"""

import sys

import numpy as np

from common import SPACING, crowd, lesion, many_labels, simulated_raters, tall
from main_job import compared, scoring, stapling, voting


def tiny():
    return simulated_raters((3, 2.5, 2.5), 0.4, 4, (8, 12, 12))


def picture():
    return [mask[1:2] for mask in simulated_raters((400, 300, 380), 3.0, 4, (3, 1024, 1024), (400.0, 0.75, 0.75))]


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
