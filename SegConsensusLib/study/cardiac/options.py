"""The options of a cardiac evaluation."""

import dataclasses

from ...files.manifest import phase_key
from ...model.errors import InputError
from ...model.options import option
from ..options import Options


@dataclasses.dataclass(frozen=True, kw_only=True)
class CardiacOptions(Options):
    TITLE = "Heart"

    cavity: str | None = option(
        None,
        "the label value or name of the left ventricle's cavity, or several as 1+3 (default: by name, else 1)",
        kind=str,
    )
    myocardium: str | None = option(
        None, "the label value or name of the myocardium (default: by name, else 2 if the labels are 1 and 2)", kind=str
    )
    density: float = option(1.05, "the density of the myocardium in g/ml", between=(0.5, 2))
    ed_frame: str | None = option(None, "the frame of end-diastole (default: that of the largest cavity)", kind=str)
    es_frame: str | None = option(None, "the frame of end-systole (default: that of the smallest cavity)", kind=str)

    def __post_init__(self) -> None:
        for name in ("cavity", "myocardium", "ed_frame", "es_frame"):
            value = getattr(self, name)
            object.__setattr__(self, name, None if value is None else str(value).strip() or None)
        if self.ed_frame is not None and phase_key(self.ed_frame) == phase_key(self.es_frame):
            raise InputError(f"End-diastole and end-systole cannot both be frame {self.ed_frame}.")
        super().__post_init__()
