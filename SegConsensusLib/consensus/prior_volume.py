"""A probability volume as the prior of the truth."""

import dataclasses

import numpy as np

from ..model.frame import Frame
from ..model.mask import Field, shared_box


@dataclasses.dataclass(frozen=True, eq=False)
class PriorVolume(Field):
    """A field whose values are known to be float32 and to lie from 0 to 1."""

    _framed: dict[tuple, tuple[np.ndarray, float]] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def framed(self, frame: Frame) -> tuple[np.ndarray, float]:
        """The flat values in a frame, and the largest value outside its box. Kept for the next estimate."""
        key = frame.start, frame.shape, frame.box_shape
        if (found := self._framed.get(key)) is None:
            box, _ = shared_box(self.start, self.data.shape, frame.box_start, frame.box_shape)
            sides = [
                self.data[*box[:axis], side]
                for axis in range(3)
                for side in (slice(box[axis].start), slice(box[axis].stop, None))
            ]
            found = self.window(frame.start, frame.shape).ravel(), max(side.max(initial=self.fill) for side in sides)
            self._framed.clear()
            self._framed[key] = found
        return found
