"""segconsensus evaluate"""

import argparse
from pathlib import Path

from ..model.progress import part
from ..study.evaluate import evaluate
from ..study.evaluation import Evaluation
from ..study.options import Options
from ..study.saving import check_folder
from .flags import add_options, add_output, add_raters, options_from
from .terminal import progress_bar, say


def arguments(parser: argparse.ArgumentParser) -> None:
    add_raters(parser)
    parser.add_argument(
        "--algorithm",
        action="append",
        type=Path,
        metavar="FILE",
        help="a segmentation by an algorithm; may be repeated",
    )
    add_output(parser, "DIR", "the folder for the tables and volumes")
    parser.add_argument("--nifti", action="store_true", help="save the volumes as NIfTI")
    add_options(parser, Options)


def run(args: argparse.Namespace) -> Evaluation:
    options = options_from(args, Options)
    check_folder(args.out, force=args.force)
    with progress_bar(args) as progress:
        evaluation = evaluate(
            args.raters, args.algorithm, reference=args.reference, options=options, progress=part(progress, 0, 0.7)
        )
        evaluation.save(args.out, force=args.force, nifti=args.nifti, progress=part(progress, 0.7, 1))
    say(args, evaluation, f"Results are in {args.out}")
    return evaluation
