"""segconsensus consensus"""

import argparse

from ..consensus.registry import ESTIMATORS
from ..consensus.result import Consensus
from ..files.write import check_output, write
from ..model.errors import InputError
from ..model.table import Table
from ..study.fuse import fuse
from ..study.options import FuseOptions
from .flags import add_options, add_output, add_raters, options_from
from .terminal import progress_bar, say


def arguments(parser: argparse.ArgumentParser) -> None:
    add_raters(parser)
    parser.add_argument("--method", choices=list(ESTIMATORS), help="default: staple, or at_least with --at-least")
    add_output(parser, "FILE", "the fused file; .seg.nrrd keeps names, colours and overlaps")
    add_options(parser, FuseOptions)


def run(args: argparse.Namespace) -> Consensus:
    options = options_from(args, FuseOptions)
    method = args.method or ("at_least" if options.at_least else "staple")
    if options.at_least and method != "at_least":
        raise InputError(f"--at-least does not apply to --method {method}; leave one of them out.")
    inputs = [*args.raters, *([args.reference] if args.reference else [])]
    check_output(args.out, force=args.force, inputs=inputs)
    with progress_bar(args) as progress:
        consensus = fuse(args.raters, method, reference=args.reference, options=options, progress=progress)
        write(consensus, args.out, force=args.force, inputs=inputs)
    values = consensus.source.values
    table = Table(
        {
            "structure": name,
            "label": values[name],
            "volume_ml": estimate.mask.volume_ml,
            "tied_voxels": estimate.tied_voxels,
        }
        | ({} if estimate.converged is None else {"converged": estimate.converged})
        for name, estimate in consensus.estimates.items()
    )
    say(args, table, *(f"Note: {note}" for note in consensus.notes), f"{ESTIMATORS[method].title} is in {args.out}")
    return consensus
