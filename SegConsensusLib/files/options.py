"""The options of all readers."""

import dataclasses

from ..model.options import OptionSet, option


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadOptions(OptionSet):
    spacing: tuple[float, ...] = option(
        (), "the voxel size in mm of inputs that carry none, in array order (row before column)", kind=float, many=True
    )
