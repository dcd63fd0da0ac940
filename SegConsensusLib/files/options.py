"""The options of all readers."""

import dataclasses
import os

from ..model.errors import InputError
from ..model.options import OptionSet, option


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadOptions(OptionSet):
    TITLE = "Reading files"

    spacing: tuple[float, ...] = option(
        (), "the voxel size in mm of inputs that carry none, in array order (row before column)", kind=float, many=True
    )
    threshold: float | None = option(
        None,
        "read a probability map as the voxels with at least this probability; label maps stay as they are",
        kind=float,
        between=(1e-6, 1),
    )
    foreground: str | None = option(
        None, "the object's colour in PNG and TIFF masks: white, black, another colour's name or #rrggbb", kind=str
    )
    channels: bool = option(False, "a fourth axis holds one structure a channel, even where they overlap")
    label_names: str | None = option(
        None, "a file that names label values: ITK-SNAP labels, a Slicer colour table, dataset.json or a CSV", kind=str
    )
    aliases: str | None = option(
        None, "a CSV with the columns alias and structure, for names that differ between raters", kind=str
    )
    raster_spacing: float = option(
        1.0, "the voxel size in mm for contours and surfaces that come without any image", between=(1e-4, 100)
    )
    surface_space: str = option(
        "LPS", "the coordinates of surface files that do not state their own", choices=("LPS", "RAS")
    )

    def __post_init__(self) -> None:
        for name in ("label_names", "aliases"):  # As text, options can be stored in JSON.
            if isinstance(path := getattr(self, name), os.PathLike):
                object.__setattr__(self, name, os.fspath(path))
            elif not isinstance(path, str | None):
                raise InputError(f"{name} must be a file. A dict goes to mapping=, as in {{1: 'liver'}}.")
        super().__post_init__()
