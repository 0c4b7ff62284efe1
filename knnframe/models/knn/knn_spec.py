"""The K-nearest-neighbours spec, which serves all three engines."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import polars as pl

from knnframe.core.checks import number, one_of, whole_number
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import Tune
from knnframe.models.knn.default_engine import DefaultEngine
from knnframe.models.knn.engine import KnnEngine, Voters, VoteRule
from knnframe.models.knn.kernels import KERNELS
from knnframe.models.knn.r.kknn import KknnEngine
from knnframe.models.knn.r.knn3 import Knn3Engine
from knnframe.models.outcome import Mode, Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.spec import Spec

ENGINES: dict[str, type[KnnEngine]] = {
    "numpy": DefaultEngine,
    "kknn": KknnEngine,
    "knn3": Knn3Engine,
}

_CHECKS: dict[str, Callable[[object, str], Any]] = {
    "neighbors": whole_number,
    "weight_func": lambda value, name: None if value is None else one_of(value, name, KERNELS),
    "dist_power": partial(number, low=0, inclusive=False),
    "vote_ties": partial(one_of, options=("first", "nearest")),
}


@dataclass(frozen=True, eq=False)
class KnnModel:
    """A trained engine and the rule that it votes by."""

    engine: KnnEngine
    rule: VoteRule

    def predict(self, new: pl.DataFrame) -> Predictions:
        """The vote for each new row."""
        [(_, predictions)] = self.engine.predict(new, [self.rule])
        return predictions

    def voters(self, new: pl.DataFrame) -> Voters:
        """Who voted for each new row."""
        return self.engine.voters(new, self.rule)


@dataclass(frozen=True, kw_only=True, repr=False)
class KnnSpec(Spec):
    """K-nearest neighbours and its settings. `knn_spec` and `nearest_neighbor` make one."""

    name = "nearest_neighbor"
    title = "K-nearest neighbours"
    engines = tuple(ENGINES)

    neighbors: int | Tune
    weight_func: str | Tune | None
    dist_power: float | Tune
    vote_ties: str | Tune = "first"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, check in _CHECKS.items():
            if not isinstance(value := getattr(self, name), Tune):
                object.__setattr__(self, name, check(value, name))
        if self.engine == "knn3" and (self.kernel != "rectangular" or self.dist_power != 2):
            raise KnnframeError(
                "The knn3 engine takes a plain vote by Euclidean distance. For `weight_func` or "
                '`dist_power`, use engine="numpy" or engine="kknn".'
            )
        if self.engine != "numpy" and self.vote_ties != "first":
            raise KnnframeError(
                f"The {self.engine} engine settles tied votes as R does. "
                'For `vote_ties`, use engine="numpy".'
            )

    @property
    def kernel(self) -> str | Tune:
        """`weight_func`, or else the engine's default."""
        return self.weight_func or ENGINES[self.engine].default_kernel

    @property
    def formula_makes_dummies(self) -> bool:
        """As in R, a workflow's formula gives kknn dummies, where a bare spec gives it text."""
        return self.engine == "kknn"

    @property
    def depends_on_scale(self) -> bool:
        """Only kknn scales the predictors itself."""
        return self.engine != "kknn"

    @property
    def recounts_averaged_votes(self) -> bool:
        """kknn is the engine whose every number is tidymodels' own."""
        return self.engine == "kknn"

    @property
    def rule(self) -> VoteRule:
        """How a filled-in spec votes."""
        assert isinstance(self.neighbors, int)
        return VoteRule(self.neighbors, str(self.kernel), str(self.vote_ties))

    def check_rows(self, count: int, rows: str = "training rows") -> None:
        """K may be anything up to the number of rows."""
        super().check_rows(count, rows)
        if isinstance(self.neighbors, int) and self.neighbors > count:
            raise KnnframeError(
                f"neighbors = {self.neighbors:,} exceeds the {count:,} {rows}. "
                f"Use a K of at most {count:,}."
            )

    def train(self, predictors: pl.DataFrame, outcome: Outcome) -> KnnModel:
        """Keep the training rows."""
        assert isinstance(self.dist_power, float)
        self.check_rows(predictors.height)
        return KnnModel(ENGINES[self.engine].learn(predictors, outcome, self.dist_power), self.rule)

    def predict_candidates(
        self,
        candidates: Sequence[Self],
        predictors: pl.DataFrame,
        outcome: Outcome,
        new: pl.DataFrame,
    ) -> Iterator[tuple[list[int], Predictions]]:
        """One search for each `dist_power` serves every K and every kernel."""
        sharing_a_search = defaultdict(list)
        for position, candidate in enumerate(candidates):
            sharing_a_search[candidate.dist_power].append(position)
        for positions in sharing_a_search.values():
            rules = [candidates[position].rule for position in positions]
            widest = max(range(len(rules)), key=lambda at: rules[at].neighbors)
            engine = candidates[positions[widest]].train(predictors, outcome).engine
            for block, predictions in engine.predict(new, rules):
                yield positions[block], predictions

    def details(self) -> list[str]:
        """The settings in force, defaults included, and what the engine does unasked."""
        weights = " (a plain vote)" if self.kernel == "rectangular" else ""
        return [
            f"neighbors = {self.neighbors!r}",
            f"weight_func = {self.kernel!r}{weights}",
            f"dist_power = {self.dist_power!r}",
            *([f"vote_ties = {self.vote_ties!r}"] if self.engine == "numpy" else []),
            *ENGINES[self.engine].notes,
        ]


@explains_calls
def knn_spec(
    neighbors: int | Tune = 5,
    weight_func: str | Tune | None = None,
    dist_power: float | Tune = 2,
    mode: Mode | None = None,
    engine: str = "numpy",
    *,
    vote_ties: str | Tune = "first",
) -> KnnSpec:
    """K-nearest neighbours, by default the textbook rule: a plain vote, with no hidden scaling.

    - `neighbors`: K. All rows tied with the K-th (within a relative 1e-9) vote too.
    - `weight_func`: "rectangular" (a plain vote), "triangular", "epanechnikov", "biweight",
      "triweight", "cos", "inv", "gaussian", "rank" or "optimal". None is the engine's default.
    - `dist_power`: the Minkowski power, above 0. 2 is Euclidean and 1 is Manhattan.
    - `mode`: "classification" or "regression". None follows the outcome where that is plain.
    - `engine`: "numpy", or R's "kknn" or "knn3", with R's own scaling and ties.
    - `vote_ties`: a tied vote goes to the "first" level, or to the "nearest" of the tied classes.

    >>> data = pl.DataFrame({"x": [1.0, 2.0, 9.0], "y": ["a", "a", "b"]})
    >>> kf.knn_spec(neighbors=1).fit("y ~ x", data).predict({"x": [8.0]}).item()
    'b'
    """
    return KnnSpec(
        neighbors=neighbors,
        weight_func=weight_func,
        dist_power=dist_power,
        mode=mode,
        engine=engine,
        vote_ties=vote_ties,
    )


@explains_calls
def nearest_neighbor(
    mode: Mode | None = None,
    engine: str = "kknn",
    neighbors: int | Tune = 5,
    weight_func: str | Tune | None = None,
    dist_power: float | Tune = 2,
) -> KnnSpec:
    """`knn_spec` with parsnip's defaults and argument order, for the same numbers as R.

    Its kknn engine uses the "optimal" kernel, and divides each predictor by its standard
    deviation whatever the recipe did.

    >>> kf.nearest_neighbor(neighbors=7).kernel
    'optimal'
    """
    return knn_spec(neighbors, weight_func, dist_power, mode, engine)
