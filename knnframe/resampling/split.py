"""Splits and sets of them: row numbers over one shared frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Literal, TypeAlias, overload

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.caching import cached_property
from knnframe.core.checks import described
from knnframe.core.display import text_table
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.function_forms import function_form, takes_first
from knnframe.core.hints import SuggestsNames, explains_calls

_MOST_PRINTED = 12
A_SPLIT = "a split, such as kf.initial_split(data) or folds[0]"


def other_rows(rows: Ints, total: int) -> Ints:
    """The numbers below `total` that are not among `rows`, ascending."""
    unused = np.ones(total, bool)
    unused[rows] = False
    return np.flatnonzero(unused)


@dataclass(frozen=True)
class Scheme:
    """How the rows of a split or of resamples were chosen, which limits what scores say.

    Attributes:
        kind: "folds" deal the rows at random into disjoint holdouts, perhaps several times over.
            "holdouts" are drawn at random and independently, so they may overlap. "bootstraps"
            train on rows drawn with replacement. "time" trains on earlier rows and tests on
            later ones. "manual" rows were chosen by the user.
        seed: The `seed=` that was given, if any.
        index: The column that orders the rows in time, if one was named.
        group: The column whose groups were kept whole, if any.
    """

    kind: Literal["folds", "holdouts", "bootstraps", "time", "manual"] = "manual"
    seed: int | None = None
    index: str | None = None
    group: str | None = None

    @property
    def is_random(self) -> bool:
        """Whether the rows were drawn at random, with no regard to their order."""
        return self.kind not in ("time", "manual")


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
        # Private copies, at half the usual size where the row numbers fit.
        dtype = np.int32 if self.data.height < 2**31 else np.int64
        for side, rows in (("_training", self._training), ("_testing", self._testing)):
            if rows is not None and not isinstance(rows, range):
                object.__setattr__(self, side, np.array(rows, dtype))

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
        """How the splits' rows were chosen. A mixture of kinds counts as chosen by hand."""
        schemes = {split.scheme for split in self.splits}
        if len(schemes) > 1:
            schemes = {replace(scheme, seed=None) for scheme in schemes}
        return schemes.pop() if len(schemes) == 1 else Scheme()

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


_A_THREE_WAY_SPLIT = "a split from kf.initial_validation_split()"
analysis = function_form(Split.analysis, "split", A_SPLIT)
assessment = function_form(Split.assessment, "split", A_SPLIT)
validation = function_form(ValidationSplit.validation, "split", _A_THREE_WAY_SPLIT)
validation_set = function_form(ValidationSplit.validation_set, "split", _A_THREE_WAY_SPLIT)


@takes_first(A_SPLIT)
def training(split: Split | ValidationSplit, /) -> pl.DataFrame:
    """The rows to learn from."""
    return split.training()


@takes_first(A_SPLIT)
def testing(split: Split | ValidationSplit, /) -> pl.DataFrame:
    """The held-out rows."""
    return split.testing()
