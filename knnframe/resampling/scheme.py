"""How a split was drawn, which decides what its scores can be trusted to say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Scheme:
    """How the rows of a split, or of a set of resamples, were chosen.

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
        """Whether chance chose the rows, with no regard to their order."""
        return self.kind not in ("time", "manual")


def shared_scheme(schemes: Iterable[Scheme]) -> Scheme:
    """What several splits have in common. A mixture of kinds counts as chosen by hand."""
    distinct = set(schemes)
    if len(distinct) == 1:
        return distinct.pop()
    unseeded = {Scheme(s.kind, None, s.index, s.group) for s in distinct}
    return unseeded.pop() if len(unseeded) == 1 else Scheme()
