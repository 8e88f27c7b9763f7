"""Scale pixel values to bytes, by one range for all pictures."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Real, UInt8

from emcom.data.arrays import chunks


class Levels(NamedTuple):
    black: float = 0
    white: float = 255

    @classmethod
    def of(cls, low: float, high: float) -> Self:
        """A usual range if the values fill a quarter of it, and otherwise their own. Floats can overshoot a little."""
        for white in (1, 255, 65535):
            if -0.001 * white <= low <= high <= 1.001 * white and not 0 < high - low < white / 4:
                return cls(0, white)
        return cls(low, high if high > low else low + 1)

    def scale(self, values: Real[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
        if values.dtype == np.uint8 and self == Levels():
            return values
        scaled = np.empty(values.shape, np.uint8)
        for at in chunks(values):
            shares = np.nan_to_num((values[at].astype(float) - self.black) / (self.white - self.black))
            scaled[at] = (255 * shares.clip(0, 1)).round()
        return scaled

    def notes(self) -> tuple[str, ...]:
        note = f"Pixel values: {self.black:g} is taken as black, {self.white:g} as white."
        return () if self == Levels() else (note,)
