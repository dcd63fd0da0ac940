"""segconsensus propagate"""

import argparse
from pathlib import Path

from ..files.series import write_series
from ..files.write import check_output
from ..model.errors import InputError
from ..segment.atlas import CineOptions, Propagation, propagate
from .flags import add_options, add_output, options_from
from .terminal import progress_bar, say


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "frames", nargs="+", type=Path, metavar="IMAGE", help="a 4D image, a Slicer sequence, or each frame in order"
    )
    parser.add_argument("--labels", type=Path, required=True, metavar="FILE", help="the segmentation of one frame")
    parser.add_argument(
        "--aligned-images", type=Path, metavar="FILE", help="with --align-slices, also write the aligned frames"
    )
    add_output(parser, "FILE", "the 3D+t label map: NRRD as a Slicer sequence, other formats as a 4D image")
    add_options(parser, CineOptions, without=["threshold"])


def run(args: argparse.Namespace) -> Propagation:
    options = options_from(args, CineOptions)
    if args.aligned_images and not options.align_slices:
        raise InputError("--aligned-images applies only to --align-slices.")
    if args.aligned_images and args.aligned_images.resolve() == args.out.resolve():
        raise InputError("--out and --aligned-images name the same file.")
    inputs = [*args.frames, args.labels]
    for path in filter(None, (args.out, args.aligned_images)):
        check_output(path, force=args.force, inputs=inputs)
    with progress_bar(args) as progress:
        frames = args.frames if len(args.frames) > 1 else args.frames[0]
        result = propagate(frames, args.labels, options=options, progress=progress)
    write_series(result, args.out, force=args.force, inputs=inputs)
    if args.aligned_images and result.images:
        write_series(result.images, args.aligned_images, force=args.force, inputs=inputs)
    values = ", ".join(f"{n} is {v}" for n, v in next(iter(result.frames.values())).values.items() if n != str(v))
    shifts = ["The labels are on the slices after these shifts (LPS):", result.shifts] if result.shifts else []
    say(args, result.fit, *shifts, *[f"Label values: {values}"] * bool(values), f"The series is in {args.out}")
    return result
