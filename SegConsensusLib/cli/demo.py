"""segconsensus demo"""

import argparse

from ..model.atomic import atomic_folder
from ..study.demo import demo
from ..study.evaluate import evaluate
from ..study.evaluation import Evaluation
from ..study.saving import check_folder
from .flags import add_output
from .terminal import progress_bar, say


def arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "DIR", "the folder for the phantom and its results (default: demo)", default="demo")


def run(args: argparse.Namespace) -> Evaluation:
    check_folder(args.out, force=args.force)
    with progress_bar(args) as progress:
        phantom = demo()
        evaluation = evaluate(phantom.raters, phantom.algorithms, progress=progress)
        with atomic_folder(args.out / "inputs", force=args.force) as stage:
            phantom.write(stage)
        evaluation.save(args.out, force=args.force)
    say(
        args,
        "A liver phantom, outlined by simulated raters and a simulated algorithm.",
        evaluation,
        f"Results are in {args.out}, and the phantom's files in {args.out / 'inputs'}",
    )
    return evaluation
