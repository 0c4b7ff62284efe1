"""How the command keeps a test set aside and makes folds: at random, or in time order."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from knnframe.cli.calls import Call, call
from knnframe.core.checks import whole_number
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frames import kind, unnamed
from knnframe.resampling.folds import vfold_cv
from knnframe.resampling.holdouts import initial_split
from knnframe.resampling.manual_splits import manual_rset, manual_split
from knnframe.resampling.split import Resamples, Split

_TRAINING_SHARE = 0.75
_FEWEST_ROWS_TO_STRATIFY_NUMBERS = 60
# Such text sorts in time order: 2024-03, 2024-Q1 or 2024-03-09 14:30.
_YEAR_FIRST = r"^\d{4}[-/ ]?(Q\d|W\d\d|\d\d([-/]?\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?)?)$"


@dataclass(frozen=True)
class RandomSplitting:
    """A test set and folds drawn at random."""

    split: Call[Split]
    folds: Call[Resamples]

    @classmethod
    def of(cls, truth: pl.Series, folds: int) -> "RandomSplitting":
        """Stratified by the outcome, where it allows that."""
        # Strata of more than five different numbers are quartiles, which need enough rows.
        is_binned = kind(truth.dtype) == "numeric" and unnamed(truth).n_unique() > 5
        is_too_small = is_binned and len(truth) < _FEWEST_ROWS_TO_STRATIFY_NUMBERS
        strata = {} if is_too_small else {"strata": truth.name, "pool": 0}
        split = call(initial_split, prop=_TRAINING_SHARE, **strata)
        return cls(split, call(vfold_cv, v=folds, **strata))

    def draw(self, data: pl.DataFrame) -> tuple[Split, Resamples]:
        """The split and the folds."""
        split = self.split.run(data)
        return split, self.folds.run(split.training())

    def code(self) -> str:
        """Python that makes `split` and `folds`."""
        return f"""\
# Keep a test set aside, and divide the training rows into folds.
split = kf.{self.split.code("data")}
folds = kf.{self.folds.code("split.training()")}"""

    def title(self, folds: Resamples) -> str:
        """What the folds are, in words."""
        return folds.title


@dataclass(frozen=True)
class TimeSplitting:
    """The last rows for the test, and expanding windows over the rest."""

    time: str
    edges: list[int]  # a window learns up to one and is scored up to the next; the test follows

    @classmethod
    def of(cls, times: pl.Series, folds: int) -> "TimeSplitting":
        """Blocks of sorted rows, as even as they can be without parting equal times."""
        whole_number(folds, "v")
        starts = unnamed(times).is_first_distinct().arg_true().to_numpy().astype(int)[1:]
        cut = int(len(times) * _TRAINING_SHARE)
        last = int(np.abs(starts - cut).argmin()) if len(starts) else 0
        if last < folds:
            fewer = f"Pass --folds {last}, or use" if last else "Use"
            raise KnnframeError(
                f"--time {times.name!r} has {counted(last + 1, 'different value')} before the test "
                f"set, too few for {counted(folds, 'window')}. {fewer} a column of finer times."
            )
        chosen = [-1]
        for window in range(folds):
            nearest = int(np.abs(starts - starts[last] * (window + 1) / (folds + 1)).argmin())
            chosen.append(min(max(nearest, chosen[-1] + 1), last - (folds - window)))
        return cls(times.name, starts[[*chosen[1:], last]].tolist())

    def draw(self, data: pl.DataFrame) -> tuple[Split, Resamples]:
        """The split and the windows."""
        split = manual_split(data, train=range(self.edges[-1]), time=self.time)
        training = split.training()
        return split, manual_rset(
            [
                manual_split(training, train=range(start), test=range(start, stop), time=self.time)
                for start, stop in pairwise(self.edges)
            ]
        )

    def code(self) -> str:
        """Python that makes `split` and `folds`."""
        return f"""\
# Keep the last rows aside. Each window learns from the past, and is scored on what follows.
edges = {self.edges!r}  # rows where a new time starts
split = kf.manual_split(data, train=range(edges[-1]), time={self.time!r})
training = split.training()
folds = kf.manual_rset([
    kf.manual_split(training, train=range(start), test=range(start, stop), time={self.time!r})
    for start, stop in zip(edges, edges[1:])
])"""

    def title(self, folds: Resamples) -> str:
        """What the windows are, in words."""
        return f"{counted(len(folds), 'expanding window')}, in the order of {self.time!r}"


def check_times(times: pl.Series) -> None:
    """Refuse a column whose sorted order would not be that of time."""
    if kind(times.dtype) == "numeric" or times.dtype.is_temporal():
        return
    values = unnamed(times).drop_nulls()
    if kind(times.dtype) == "nominal":
        text = values.cast(pl.String)
        shapes = text.str.replace_all(r"\d", "0")
        values = text.filter(~text.str.contains(_YEAR_FIRST) | (shapes != shapes.first()))
    if len(values):
        raise KnnframeError(
            f"--time needs dates or numbers, but {times.name!r} has {str(values[0])!r}. Write all "
            "its dates in one way, with the year first, as in 2024-03-09."
        )
