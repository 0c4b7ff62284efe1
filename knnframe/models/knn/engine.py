"""What the KNN engines have in common. An engine is a rule from neighbours to votes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints, blocks
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions

_NUMBERS_PER_BLOCK = 3_000_000
_VOTERS_PER_BLOCK = 500_000


@dataclass(frozen=True)
class VoteRule:
    """The settings that can change without a new search."""

    neighbors: int
    kernel: str
    vote_ties: str = "first"
    nugget: float = 0.25  # for kriging

    @property
    def is_plain(self) -> bool:
        """Whether every neighbour counts the same."""
        return self.kernel == "rectangular"


@dataclass(frozen=True, eq=False)
class Voters:
    """One entry for each new row and neighbour, ordered by new row, then nearest first."""

    new_row: Ints
    training_row: Ints
    distance: Floats
    weight: Floats  # adds up to 1 for each new row
    shares: Callable[[Ints], Floats]  # for these entries, each column's share of the distance


class KnnEngine(ABC):
    """Training rows, ready to be searched. A subclass is a frozen dataclass, with these traits."""

    notes: ClassVar[tuple[str, ...]]  # for the spec's printout: scaling and ties
    default_kernel: ClassVar[str] = "rectangular"
    takes_kernel_and_power: ClassVar[bool] = True  # or else is a plain, Euclidean vote
    takes_vote_ties: ClassVar[bool] = False
    takes_cosine: ClassVar[bool] = False
    leaves_rows_out: ClassVar[bool] = False  # it has `voters_among_others`
    scales_itself: ClassVar[bool] = False
    follows_tidymodels: ClassVar[bool] = False  # in a formula's dummies, averages and thresholds

    outcome: Outcome  # of the training rows

    @classmethod
    @abstractmethod
    def learn(cls, predictors: pl.DataFrame, outcome: Outcome, power: float) -> Self:
        """Keep what the search and the vote need. `power` is the Minkowski power."""

    def by_cosine(self) -> Self:
        """The same rows, to be searched by cosine distance. For an engine that `takes_cosine`."""
        raise NotImplementedError

    @abstractmethod
    def predict(
        self, new: pl.DataFrame, rules: Sequence[VoteRule]
    ) -> Iterator[tuple[slice, Predictions]]:
        """Search once, then predict by every rule, a block of `rule_blocks` at a time."""

    @abstractmethod
    def voters(self, new: pl.DataFrame, rule: VoteRule) -> Voters:
        """The training rows behind each prediction, with their weights."""

    def voters_among_others(self, rule: VoteRule, origins: Ints, asked: Ints) -> Voters:
        """For the `asked` training rows, the voters once all rows of their origin are left out."""
        raise NotImplementedError

    def predict_with_spread(self, new: pl.DataFrame, rule: VoteRule) -> tuple[Floats, Floats]:
        """A regression's predictions, and the weighted standard deviation of each one's voters."""
        [(_, predictions)] = self.predict(new, [rule])
        spreads = np.empty(new.height)
        for block in blocks(new.height, _VOTERS_PER_BLOCK // rule.neighbors):
            voters = self.voters(new[block], rule)
            voting = self.outcome.values[voters.training_row]
            spreads[block] = weighted_spreads(voters.new_row, voters.weight, voting)
        return predictions.estimate[0], spreads


def rescaled(weights: Floats, owners: Ints) -> Floats:
    """The weights, made to add up to 1 for each owner."""
    return weights / np.bincount(owners, weights)[owners]


def weighted_spreads(
    owners: Ints, weights: Floats, means: Floats, variances: Floats | float = 0
) -> Floats:
    """Each owner's standard deviation, from its entries. Its weights must add up to 1."""
    deviations = means - np.bincount(owners, weights * means)[owners]
    spreads: Floats = np.sqrt(np.bincount(owners, weights * (deviations**2 + variances)))
    return spreads


def rule_blocks(rules: Sequence[VoteRule], rows: int, outcome: Outcome) -> list[slice]:
    """Runs of rules whose predictions for `rows` rows fit in memory together."""
    return blocks(len(rules), _NUMBERS_PER_BLOCK // max(1, rows * (outcome.width + 1)))
