"""Scores for reading, with no more digits than their error supports."""

import math
from dataclasses import dataclass

from knnframe.reports.tables import cell_text

UNDEFINED = "undefined"
_USUAL_FIGURES = 3
_MOST_FIGURES = 6
_MOST_DECIMALS = 8
_LARGEST_WRITTEN_OUT = 1e12


@dataclass(frozen=True)
class Digits:
    """Writes numbers that belong together to the same decimal place."""

    decimals: int

    @classmethod
    def of(cls, value: float, error: float = math.nan) -> "Digits":
        """Enough for two figures of the error; with no error, for three of the value."""
        first = _first_place(value) if 0 < abs(value) < math.inf else 1
        if 0 < error < math.inf:
            return cls(max(0, min(_first_place(error) + 1, first + _MOST_FIGURES - 1)))
        return cls(max(0, first + _USUAL_FIGURES - 1))

    def __call__(self, value: float) -> str:
        """The number as text."""
        if math.isnan(value):
            return UNDEFINED
        if self.decimals > _MOST_DECIMALS or abs(value) >= _LARGEST_WRITTEN_OUT:
            return cell_text(float(value), UNDEFINED)
        return f"{value:z,.{self.decimals}f}"


def percent(part: float, whole: float) -> str:
    """A share that is never rounded to all or to nothing."""
    text = f"{part / whole:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(text, text) if 0 < part < whole else text


def _first_place(value: float) -> int:
    """The decimal place of the first figure: 2 for 0.05, and -1 for 50."""
    return -math.floor(math.log10(abs(value)))
