"""The folds of leave-one-out, each made when it is asked for: one search needs none of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.caching import cached_property
from knnframe.resampling.scheme import Scheme
from knnframe.resampling.split import Resamples, Split


@dataclass(frozen=True, eq=False)
class OneRowSplits(Sequence[Split]):
    """A split for each of `rows`, which holds out that row."""

    data: pl.DataFrame
    rows: Ints
    scheme: Scheme

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Split: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Split, ...]: ...
    def __getitem__(self, index: int | slice) -> Split | tuple[Split, ...]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return tuple(self[number] for number in chosen)
        row = int(self.rows[chosen])
        return Split(
            self.data, None, range(row, row + 1), {"id": f"Resample{chosen + 1}"}, self.scheme
        )


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Resamples):
    """What `loo_cv` makes."""

    splits: OneRowSplits

    @cached_property
    def scheme(self) -> Scheme:
        """How the splits' rows were chosen."""
        return self.splits.scheme

    @cached_property
    def sizes(self) -> tuple[tuple[int, int], ...]:
        """Each split's numbers of training and testing rows."""
        return ((len(self) - 1, 1),) * len(self)

    @property
    def testing_rows(self) -> Ints:
        """The positions in `data` of the held-out rows, split after split."""
        return self.splits.rows.copy()
