"""A metric: one small function (its kernel), and what it takes to call it on a frame."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from knnframe.core.arrays import Array, Floats
from knnframe.core.checks import described, one_of
from knnframe.core.errors import KnnframeError, listed, warn
from knnframe.core.frames import FrameLike
from knnframe.core.hints import refuse_keyword
from knnframe.core.levels import Level, Levels
from knnframe.core.selectors import Columns
from knnframe.scoring.averages import Counts, class_average, class_weights
from knnframe.scoring.evaluate import score_frame
from knnframe.scoring.inputs import MetricCall, MetricKind
from knnframe.scoring.observed import TruthAndPredictions

Direction: TypeAlias = Literal["maximize", "minimize"]
Kernel: TypeAlias = Callable[..., ArrayLike]

AVERAGES = ("macro", "macro_weighted", "micro")
_KERNEL_INPUTS = {
    "numeric": "`truth` and `estimate`",
    "class": "one argument, `counts`, with .tp, .fp, .fn and .tn",
    "probability": "`truth` and `probabilities`",
}
_SUPPLIED = ("event", "estimator")  # a kernel gets these if it has parameters of these names


@dataclass(frozen=True, repr=False)
class Metric(ABC):
    """A measure of how good predictions are. Call it on a frame, or put it in a `metric_set`.

    Every metric is called with the same arguments.
    """

    name: str
    direction: Direction
    kernel: Kernel
    undefined: str  # when it has no value: completes "... is undefined when"
    vectorized: bool
    averages: tuple[str, ...] = ()  # its ways to treat many classes; the first is the default
    estimator: str | None = None
    options: tuple[tuple[str, object], ...] = ()
    # A constant prediction gets the top score, or none, so the null model is no fair rival.
    rewards_a_constant: bool = False

    kind: ClassVar[MetricKind]
    _inputs: ClassVar[int] = 2  # how many of the kernel's parameters are data

    def __post_init__(self) -> None:
        vars(self).update(__doc__=self.kernel.__doc__, __name__=self.name)

    def __repr__(self) -> str:
        fixed = [*self.options, *([("estimator", self.estimator)] if self.estimator else [])]
        settings = "".join(f", {name}={value!r}" for name, value in fixed)
        return f"<{self.name}: a {self.kind} metric to {self.direction}{settings}>"

    def __call__(
        self,
        data: FrameLike = None,
        truth: str | None = None,
        *columns: Columns,
        estimate: Columns | None = None,
        by: Columns | None = None,
        event: Level | None = None,
        event_level: str | None = None,
        **options: object,
    ) -> pl.DataFrame:
        """Score the predictions in `data`, as a frame of `.metric`, `.estimator` and `.estimate`.

        Args:
            data: A frame of true values and predictions, as from `augment`.
            truth: The column of true values.
            columns: The predictions, also accepted as `estimate=`. By default `.pred_class`,
                the `.pred_<level>` columns or `.pred`, whichever the metric needs. A probability
                column not named `.pred_...` is the positive class's; several go in level order.
            by: Columns whose groups are scored separately, all with the same classes.
            event: The positive class of two. By default True or 1, else the first level.
            event_level: "first" or "second": the positive class by position.
            options: `estimator` ("macro", "macro_weighted" or "micro") and the metric's own.

        Rows with a missing value are left out and an undefined result is null; both warn.
        """
        request = MetricCall(self.name, data, truth, columns, estimate, by, event, event_level)
        return score_frame([self.with_options(options)], request)

    @property
    def ranks_only(self) -> bool:
        """Whether only the order of the probabilities matters, so that any scores will do."""
        return False

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.kernel)

    @cached_property
    def _parameters(self) -> tuple[str, ...]:
        return tuple(self._signature.parameters)[self._inputs :]

    def with_options(self, options: Mapping[str, object]) -> Self:
        """The same metric with `estimator`, or options of its own, fixed."""
        if not options:
            return self
        own = dict(options)
        estimator = own.pop("estimator", None)
        known = [name for name in self._parameters if name not in _SUPPLIED]
        for name in own:
            if name in ("event", "event_level"):
                raise KnnframeError(f"Give `{name}` to kf.metric_set(), or when scoring.")
            if name not in known:
                choices = [*known, "truth", "estimate", "estimator", "by", "event", "event_level"]
                refuse_keyword(self.name, name, choices)
        tweaked = replace(self, options=tuple((dict(self.options) | own).items()))
        if estimator is None:
            return tweaked
        if self.kind == "numeric":
            raise KnnframeError(f"{self.name} has no classes to average; leave out `estimator`.")
        # As in R, a metric that needs no averaging accepts the averages, so a set can share one.
        allowed = self.averages or ("multiclass", "hand_till", *AVERAGES)
        chosen = one_of(estimator, f"{self.name}'s estimator", ("binary", *allowed))
        return replace(tweaked, estimator=chosen if self.averages else None)

    def estimator_for(self, levels: Levels | None) -> str:
        """What the `.estimator` column says for an outcome with these classes."""
        if levels is None:
            return "standard"
        if len(levels) <= 2:
            return self.estimator or "binary"
        if self.estimator == "binary":
            raise KnnframeError(
                f'estimator="binary" needs two classes, but there are {listed(levels.values)}. '
                f"For {self.name}, choose from {listed(self.averages)}."
            )
        return self.estimator or (self.averages[0] if self.averages else "multiclass")

    @abstractmethod
    def values(self, observed: TruthAndPredictions) -> Floats:
        """One value for each candidate; not finite where the metric is undefined."""

    def _apply(
        self,
        shape: tuple[int, ...],
        inputs: Callable[[tuple[int, ...]], tuple[object, ...]],
        **supplied: object,
    ) -> Floats:
        """The kernel's values in `shape`. `inputs(at)` gives its data at an index; () is all."""
        options = {name: supplied[name] for name in self._parameters if name in supplied}
        options.update(self.options)
        self._check_call(options)
        if self.vectorized:
            return self._numbers(self.kernel(*inputs(()), **options), shape)
        values = [
            self._numbers(self.kernel(*inputs(at), **options), ()) for at in np.ndindex(shape)
        ]
        return np.reshape(values, shape)

    def _check_call(self, options: Mapping[str, object]) -> None:
        """Refuse a kernel whose parameters do not suit its kind of metric."""
        try:
            self._signature.bind(*[None] * self._inputs, **options)
        except TypeError:
            raise KnnframeError(
                f"The metric {self.name}{self._signature} cannot be called. The function of a "
                f"{self.kind} metric takes {_KERNEL_INPUTS[self.kind]}; its other parameters need "
                "defaults, or values from kf.metric_tweak()."
            ) from None

    def _numbers(self, result: object, shape: tuple[int, ...]) -> Floats:
        values = np.asarray(result)
        if values.dtype.kind not in "biuf":
            raise KnnframeError(
                f"The metric {self.name} must return a number (NaN if it is undefined), "
                f"not {described(result)}."
            )
        if values.shape != shape:
            remedy = (
                "Reduce with axis=-1, or leave out vectorized=True."
                if self.vectorized
                else "Reduce the rows to one number, for example with np.mean."
            )
            raise KnnframeError(
                f"The metric {self.name} must return one number for each set of predictions, "
                f"but returned shape {values.shape}. {remedy}"
            )
        return values.astype(np.float64, copy=False)


@dataclass(frozen=True, repr=False)
class ClassMetric(Metric):
    """A metric of predicted classes, computed from confusion counts."""

    skips_undefined: bool = True  # whether an average leaves out classes that have no value

    kind = "class"
    _inputs = 1

    def values(self, observed: TruthAndPredictions) -> Floats:
        return self.of_tables(observed.tables, observed.levels, observed.event)

    def of_tables(self, tables: Array, levels: Levels | None, event: int) -> Floats:
        """One value for each of the (candidates, predicted, true) tables."""
        tables = tables.astype(np.float64)
        if not self.averages:
            return self._apply(tables.shape[:1], lambda at: (tables[at],), event=event)
        counts, estimator = Counts.of(tables), self.estimator_for(levels)
        if estimator == "binary":
            return self._of_counts([count[:, event] for count in counts])
        if estimator == "micro":
            return self._of_counts([count.sum(axis=-1) for count in counts])
        values = self._of_counts(list(counts))
        weights = class_weights(counts.tp + counts.fn, estimator)
        if self.skips_undefined and not np.isfinite(values[weights > 0]).all():
            weights[~np.isfinite(values)] = 0
            warn(
                f"{self.name} is undefined for a class when {self.undefined}. "
                f"Such classes were left out of its {estimator} average; kf.conf_mat() shows them."
            )
        return class_average(values, weights)

    def _of_counts(self, counts: list[Floats]) -> Floats:
        return self._apply(counts[0].shape, lambda at: (Counts(*(c[at] for c in counts)),))


@dataclass(frozen=True, repr=False)
class ProbabilityMetric(Metric):
    """A metric of predicted probabilities."""

    any_scores: bool = False

    kind = "probability"

    @property
    def ranks_only(self) -> bool:
        return self.any_scores

    def values(self, observed: TruthAndPredictions) -> Floats:
        scores = observed.scores if self.any_scores else observed.probabilities
        assert scores is not None
        return self._apply(
            scores.shape[:1],
            lambda at: (_read_only(observed.truth), _read_only(scores[at])),
            event=observed.event,
            estimator=self.estimator_for(observed.levels),
        )


@dataclass(frozen=True, repr=False)
class NumericMetric(Metric):
    """A metric of a regression's predictions."""

    kind = "numeric"

    def values(self, observed: TruthAndPredictions) -> Floats:
        estimate = observed.estimate
        assert estimate is not None
        return self._apply(
            estimate.shape[:1], lambda at: (_read_only(observed.truth), _read_only(estimate[at]))
        )


def _read_only(values: Array) -> Array:
    """A view that a kernel cannot change, since the next metric reads the same numbers."""
    view = values.view()
    view.flags.writeable = False
    return view
