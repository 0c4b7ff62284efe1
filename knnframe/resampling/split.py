"""Splits and sets of them: row numbers over one shared frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TypeAlias, overload

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.caching import cached_property
from knnframe.core.checks import described, instance
from knnframe.core.display import text_table
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.function_forms import function_form, takes_first
from knnframe.core.hints import SuggestsNames, explains_calls
from knnframe.core.levels import numbered
from knnframe.core.limits import RESAMPLES
from knnframe.resampling.scheme import Scheme, shared_scheme
from knnframe.resampling.stacking import stacked

_MOST_PRINTED = 12
_A_SPLIT = "a split, such as kf.initial_split(data) or folds[0]"


def other_rows(rows: Ints, total: int) -> Ints:
    """The numbers below `total` that are not among `rows`, ascending."""
    unused = np.ones(total, bool)
    unused[rows] = False
    return np.flatnonzero(unused)


def _compact_copy(rows: Ints, total: int) -> Ints:
    """A private copy of row numbers, at half the usual size where they fit."""
    return np.array(rows, np.int32 if total < 2**31 else np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class Split(SuggestsNames):
    """A frame's rows, divided into training and testing rows.

    `training()` and `testing()` give the two frames; `training_rows` and `testing_rows` give their
    positions in `data`, from 0. `ids` labels the split in results, and `scheme` says how its
    rows were chosen.
    """

    data: pl.DataFrame
    # A side that is None is every other row. It is worked out on demand, to save memory.
    _training: Ints | range | None
    _testing: Ints | range | None
    ids: dict[str, str] = field(default_factory=lambda: {"id": "train/test split"})
    scheme: Scheme = field(default_factory=Scheme)

    def __post_init__(self) -> None:
        for side, rows in (("_training", self._training), ("_testing", self._testing)):
            if rows is not None and not isinstance(rows, range):
                object.__setattr__(self, side, _compact_copy(rows, self.data.height))

    def _rows(self, side: Ints | range | None, opposite: Ints | range | None) -> Ints:
        if isinstance(side, range):
            return np.arange(side.start, side.stop, side.step)
        if side is not None:
            return side.astype(np.intp)
        assert opposite is not None
        return other_rows(self._rows(opposite, None), self.data.height)

    @property
    def training_rows(self) -> Ints:
        """The positions in `data` of the rows to learn from."""
        return self._rows(self._training, self._testing)

    @property
    def testing_rows(self) -> Ints:
        """The positions in `data` of the held-out rows."""
        return self._rows(self._testing, self._training)

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of training and testing rows."""
        if self._training is None:
            assert self._testing is not None
            held_out = len(self._testing)
            return self.data.height - held_out, held_out
        testing = self.testing_rows if self._testing is None else self._testing
        return len(self._training), len(testing)

    @explains_calls
    def training(self) -> pl.DataFrame:
        """The rows to learn from."""
        return self.data[self.training_rows]

    @explains_calls
    def testing(self) -> pl.DataFrame:
        """The held-out rows."""
        return self.data[self.testing_rows]

    @explains_calls
    def analysis(self) -> pl.DataFrame:
        """R's name for the training rows of a resample."""
        return self.training()

    @explains_calls
    def assessment(self) -> pl.DataFrame:
        """R's name for the held-out rows of a resample."""
        return self.testing()

    def __repr__(self) -> str:
        training, testing = self.sizes
        return (
            f"<{' '.join(self.ids.values())}: {training:,} training and {testing:,} testing, "
            f"of {counted(self.data.height, 'row')}>"
        )

    def __iter__(self) -> Iterator[None]:
        raise KnnframeError(
            "A split cannot be unpacked or looped over. Use split.training() and split.testing()."
        )


@dataclass(frozen=True, eq=False, repr=False)
class ValidationSplit(SuggestsNames):
    """A frame's rows, divided into training, validation and testing rows.

    `training()`, `validation()` and `testing()` give the frames; `training_rows`,
    `validation_rows` and `testing_rows` give their positions in `data`, from 0.
    """

    data: pl.DataFrame
    training_rows: Ints
    validation_rows: Ints
    testing_rows: Ints
    # R's `last_fit` learns from the training rows in this order, which settles tied neighbours.
    drawn_rows: Ints
    scheme: Scheme

    def __post_init__(self) -> None:
        for rows in (self.training_rows, self.validation_rows, self.testing_rows, self.drawn_rows):
            rows.flags.writeable = False

    @explains_calls
    def training(self) -> pl.DataFrame:
        """The rows to learn from."""
        return self.data[self.training_rows]

    @explains_calls
    def validation(self) -> pl.DataFrame:
        """The rows on which to compare candidates."""
        return self.data[self.validation_rows]

    @explains_calls
    def testing(self) -> pl.DataFrame:
        """The rows held out for the final score."""
        return self.data[self.testing_rows]

    @explains_calls
    def validation_set(self) -> "Resamples":
        """One resample to tune on: it learns from the training rows and scores the validation rows.

        As in R, its frame is the training rows followed by the validation rows.
        """
        data = self.data[np.concatenate([self.training_rows, self.validation_rows])]
        split = Split(data, range(len(self.training_rows)), None, {"id": "validation"}, self.scheme)
        return Resamples(data, (split,), "Validation set")

    def __repr__(self) -> str:
        return (
            f"<train/validation/test split: {len(self.training_rows):,} training, "
            f"{len(self.validation_rows):,} validation and {len(self.testing_rows):,} testing, "
            f"of {counted(self.data.height, 'row')}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Resamples(SuggestsNames, Sequence[Split]):
    """Splits of one frame, `data`. Loop over them, index them, or pass them to `tune_grid`."""

    data: pl.DataFrame
    splits: Sequence[Split]
    title: str

    @cached_property
    def scheme(self) -> Scheme:
        """How the splits' rows were chosen."""
        return shared_scheme(split.scheme for split in self.splits)

    @cached_property
    def sizes(self) -> tuple[tuple[int, int], ...]:
        """Each split's numbers of training and testing rows."""
        return tuple(split.sizes for split in self.splits)

    @property
    def testing_rows(self) -> Ints:
        """The positions in `data` of the held-out rows, split after split."""
        return np.concatenate([split.testing_rows for split in self.splits])

    @property
    def is_leave_one_out(self) -> bool:
        """Whether each row is held out once, alone, and predicted from all the others."""
        rows = self.data.height
        return self.scheme.kind == "folds" and self.sizes == ((rows - 1, 1),) * rows

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Split]:
        return iter(self.splits)

    @overload
    def __getitem__(self, index: int) -> Split: ...
    @overload
    def __getitem__(self, index: slice) -> "Resamples": ...
    def __getitem__(self, index: int | slice) -> "Split | Resamples":
        if isinstance(index, slice):
            splits = self.splits[index]
            return Resamples(self.data, splits, f"{self.title} ({len(splits)} of {len(self)})")
        if not isinstance(index, int | Integral):
            raise KnnframeError(
                f"Pick a resample by its position, as in folds[0], not by {described(index)}."
            )
        return self.splits[index]

    def __repr__(self) -> str:
        lines = [f"{self.title}, on {counted(self.data.height, 'row')}"]
        shown = self.splits[:_MOST_PRINTED]
        if shown:
            table = [[*shown[0].ids, "training", "testing"]]
            table += [[*s.ids.values(), *(f"{size:,}" for size in s.sizes)] for s in shown]
            lines += ["  " + line for line in text_table(table)]
        if len(self) > len(shown):
            lines.append(f"  and {len(self) - len(shown):,} more")
        return "\n".join(lines)


ResamplesLike: TypeAlias = Resamples | Split | Sequence[Split]
"""What may be given as `resamples`: folds, one split, or a list of splits."""


def gathered(splits: Sequence[object], argument: str) -> Resamples:
    """Splits as one set. Their labels stay if they tell them apart."""
    checked = [instance(s, f"{argument}[{i}]", Split, _A_SPLIT) for i, s in enumerate(splits)]
    if not checked:
        raise KnnframeError(f"`{argument}` holds no splits. Keep at least one.")
    RESAMPLES.check(len(checked), f"`{argument}`", "Give fewer splits.")
    labels = [split.ids for split in checked]
    distinct = len({tuple(ids.values()) for ids in labels}) == len(labels)
    if not distinct or any(ids.keys() != labels[0].keys() for ids in labels):
        labels = [{"id": label} for label in numbered("Resample", len(labels))]
    data, placed = _on_one_frame(checked)
    labelled = (replace(split, ids=ids) for split, ids in zip(placed, labels, strict=True))
    is_in_time = all(split.scheme.kind == "time" for split in placed)
    title = "Windows in time" if is_in_time else "Manual resampling"
    return Resamples(data, tuple(labelled), title)


def _on_one_frame(splits: list[Split]) -> tuple[pl.DataFrame, list[Split]]:
    """The splits' common frame, or else their frames end to end, and the splits over it."""
    first = splits[0].data
    frames = {id(split.data): split.data for split in splits}
    if all(f is first or (f.schema == first.schema and f.equals(first)) for f in frames.values()):
        return first, [replace(split, data=first) for split in splits]
    data = stacked(list(frames.values()), "The splits' frames")
    starts = dict(zip(frames, np.cumsum([0, *map(len, frames.values())]), strict=False))
    moved = []
    for split in splits:
        start = starts[id(split.data)]
        moved.append(Split(data, split.training_rows + start, split.testing_rows + start))
    return data, moved


def as_resamples(value: object) -> Resamples:
    """Resamples as they are, or a lone split or a list of splits as a set."""
    if isinstance(value, list | tuple):
        return gathered(value, "resamples")
    if isinstance(value, Split):
        return Resamples(value.data, (value,), "One split")
    if isinstance(value, ValidationSplit):
        raise KnnframeError(
            "`resamples` is a three-way split. Pass kf.validation_set(split), which scores on "
            "the validation rows and keeps the testing rows unseen."
        )
    if not isinstance(value, Resamples):
        raise KnnframeError(
            "`resamples` must be folds, as from kf.vfold_cv(data), a split, as from "
            f"kf.initial_split(data), or a list of splits, not {described(value)}."
        )
    if not value:
        raise KnnframeError("`resamples` holds no splits. Keep at least one.")
    return value


_A_THREE_WAY_SPLIT = "a split from kf.initial_validation_split()"
analysis = function_form(Split.analysis, "split", _A_SPLIT)
assessment = function_form(Split.assessment, "split", _A_SPLIT)
validation = function_form(ValidationSplit.validation, "split", _A_THREE_WAY_SPLIT)
validation_set = function_form(ValidationSplit.validation_set, "split", _A_THREE_WAY_SPLIT)


@takes_first(_A_SPLIT)
def training(split: Split | ValidationSplit, /) -> pl.DataFrame:
    """The rows to learn from."""
    return split.training()


@takes_first(_A_SPLIT)
def testing(split: Split | ValidationSplit, /) -> pl.DataFrame:
    """The held-out rows."""
    return split.testing()
