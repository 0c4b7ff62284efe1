"""A metric: one small function (its kernel), and what it takes to call it on a frame."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from knnframe.core.arrays import Floats, blocks
from knnframe.core.caching import cached_property
from knnframe.core.checks import described, one_of
from knnframe.core.errors import KnnframeError, Message, listed, warn
from knnframe.core.frame_intake import FrameLike
from knnframe.core.hints import refuse_keyword
from knnframe.core.levels import Level, Levels
from knnframe.core.selectors import Columns
from knnframe.scoring.groups import ByGroups
from knnframe.scoring.inputs import MetricCall, MetricKind, Vector
from knnframe.scoring.observed import BLOCK_CELLS, TruthAndPredictions
from knnframe.scoring.shared_classes import EventLevel

Direction: TypeAlias = Literal["maximize", "minimize"]
Estimator: TypeAlias = Literal[
    "binary", "macro", "macro_weighted", "micro", "multiclass", "hand_till"
]
Weighting: TypeAlias = Literal["none", "linear", "quadratic"]
M = TypeVar("M", bound="Metric")
Kernel: TypeAlias = Callable[..., ArrayLike]

AVERAGES = ("macro", "macro_weighted", "micro")
_KERNEL_INPUTS = {
    "numeric": "`truth` and `estimate`",
    "class": "one argument, `counts`, with .tp, .fp, .fn and .tn",
    "probability": "`truth` and `probabilities`",
}
_AUTOMATIC_PARAMETERS = ("event", "estimator")  # given to a kernel that asks for them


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
    any_scores: bool = False  # only the order of the probabilities matters
    two_classes_only: bool = False

    kind: ClassVar[MetricKind]
    _data_parameters: ClassVar[int] = 2  # how many of the kernel's parameters are data

    def __post_init__(self) -> None:
        vars(self).update(__doc__=self.kernel.__doc__, __name__=self.name)

    def __repr__(self) -> str:
        fixed = [*self.options, *([("estimator", self.estimator)] if self.estimator else [])]
        settings = "".join(f", {name}={value!r}" for name, value in fixed)
        return f"<{self.name}: a {self.kind} metric to {self.direction}{settings}>"

    def __call__(
        self,
        data: FrameLike | None = None,
        truth: str | Vector | None = None,
        *columns: Columns,
        estimate: Columns | Vector | None = None,
        by: Columns | None = None,
        event: Level | None = None,
        event_level: EventLevel | None = None,
        estimator: str | None = None,
        **options: object,
    ) -> pl.DataFrame:
        """Score the predictions in `data`, as a frame of `.metric`, `.estimator` and `.estimate`.

        Rows with a missing value are left out and an undefined result is null; both warn.

        Args:
            data: A frame of true values and predictions, as from `augment`.
            truth: The column of true values. With no `data`, the values themselves: a Series, a
                list or an array.
            *columns: The predictions. By default `.pred_class`, the `.pred_<level>` columns or
                `.pred`, whichever the metric needs. A probability column not named `.pred_...`
                is the positive class's; several go in level order.
            estimate: The predictions, by keyword. With no `data`, their values, or the frame from
                `predict`, or an array with a column of probabilities for each class.
            by: Columns whose groups are scored separately, all with the same classes.
            event: The positive class of two. By default the one in the frame's `.event` column,
                else True or 1, else the first level.
            event_level: "first" or "second": the positive class by position.
            estimator: The average over many classes, such as "macro", "macro_weighted" or "micro".
            **options: The metric's own, such as `beta` for `f_meas`.
        """
        call = MetricCall(self.name, data, truth, columns, estimate, by, event, event_level)
        return score_frame([with_options(self, {"estimator": estimator, **options})], call)

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.kernel)

    @cached_property
    def _parameters(self) -> tuple[str, ...]:
        return tuple(self._signature.parameters)[self._data_parameters :]

    @abstractmethod
    def _values(self, observed: TruthAndPredictions) -> Floats:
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
            self._signature.bind(*[None] * self._data_parameters, **options)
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


class BuiltInMetric(Metric):
    """The type of the built-in metrics: their options are known, so a checker can refuse others."""

    if TYPE_CHECKING:

        def __call__(  # type: ignore[override]
            self,
            data: FrameLike | None = None,
            truth: str | Vector = ...,
            *columns: Columns,
            estimate: Columns | Vector | None = None,
            by: Columns | None = None,
            event: Level | None = None,
            event_level: EventLevel | None = None,
            estimator: Estimator | None = None,
            beta: float = 1,
            prevalence: float | None = None,
            weighting: Weighting = "none",
            sum: bool = False,
            false_negative: float = 1,
            false_positive: float = 1,
        ) -> pl.DataFrame:
            """Score `data`. Of the last six options, a metric takes those that its help names."""


def with_options(metric: M, options: Mapping[str, object]) -> M:
    """The same metric with `estimator`, or options of its own, fixed."""
    own = dict(options)
    estimator = own.pop("estimator", None)
    known = [name for name in metric._parameters if name not in _AUTOMATIC_PARAMETERS]
    for name in own:
        if name in ("event", "event_level"):
            raise KnnframeError(f"Give `{name}` to kf.metric_set(), or when scoring.")
        if name not in known:
            choices = [*known, "truth", "estimate", "estimator", "by", "event", "event_level"]
            refuse_keyword(metric.name, name, choices)
    tweaked = replace(metric, options=tuple((dict(metric.options) | own).items()))
    if estimator is None:
        return tweaked
    if metric.kind == "numeric":
        raise KnnframeError(f"{metric.name} has no classes to average; leave out `estimator`.")
    # As in R, a metric that needs no averaging accepts the averages, so a set can share one.
    allowed = metric.averages or ("multiclass", "hand_till", *AVERAGES)
    chosen = one_of(estimator, f"{metric.name}'s estimator", ("binary", *allowed))
    return replace(tweaked, estimator=chosen if metric.averages else None)


def loss_sign(metric: Metric) -> int:
    """What turns the metric's scores into losses, of which lower is better."""
    return -1 if metric.direction == "maximize" else 1


def estimator_for(metric: Metric, levels: Levels | None) -> str:
    """What the `.estimator` column says for an outcome with these classes."""
    if levels is None:
        return "standard"
    if len(levels) <= 2:
        return metric.estimator or "binary"
    if metric.two_classes_only:
        raise KnnframeError(
            f"{metric.name} is for two classes, but there are {listed(levels.values)}. Recode the "
            "outcome as one class or not, or choose another metric."
        )
    if metric.estimator == "binary":
        raise KnnframeError(
            f'estimator="binary" needs two classes, but there are {listed(levels.values)}. '
            f"For {metric.name}, choose from {listed(metric.averages)}."
        )
    return metric.estimator or (metric.averages[0] if metric.averages else "multiclass")


def score_arrays(metrics: Sequence[Metric], observed: TruthAndPredictions) -> Floats:
    """Values shaped (metrics, candidates). NaN, with a warning, where they are undefined."""
    values = np.full((len(metrics), observed.candidates), np.nan)
    if not len(observed.truth):
        warn("There are no rows to score, so every metric is undefined (null).")
        return values
    cells = max(len(observed.truth), observed.classes**2)
    with np.errstate(all="ignore"):
        for block in blocks(observed.candidates, BLOCK_CELLS // cells):
            some = observed.of_candidates(block)
            for position, metric in enumerate(metrics):
                values[position, block] = metric._values(some)
    return explain_undefined(metrics, values, observed.levels, observed.event)


class UndefinedMetric(str):
    """A metric's name, as the part of a warning that says it had no value."""


def undefined_metrics(note: str) -> set[str]:
    """The metrics that a warning says had no value."""
    if isinstance(note, Message):
        return {name for part in note.parts for name in undefined_metrics(part)}
    return {note} if isinstance(note, UndefinedMetric) else set()


def explain_undefined(
    metrics: Sequence[Metric], values: Floats, levels: Levels | None, event: int
) -> Floats:
    """Warn of each metric that has a value that is not finite, and make those values NaN."""
    finite = np.isfinite(values)
    for metric, is_defined in zip(metrics, finite, strict=True):
        if is_defined.all():
            continue
        detail = ""
        if levels and metric.averages and estimator_for(metric, levels) == "binary":
            detail = f" The positive class is {levels.values[event]!r}."
        elif metric.averages:
            detail = " Each class in turn is taken as the positive one."
        warn(UndefinedMetric(metric.name), f" is undefined (null) when {metric.undefined}.{detail}")
    return np.where(finite, values, np.nan)


def score_frame(metrics: Sequence[Metric], call: MetricCall) -> pl.DataFrame:
    """The tidy result of calling metrics on a frame: by metric, and then by group."""
    any_scores = all(metric.any_scores for metric in metrics if metric.kind == "probability")
    observed, kept = call.read({metric.kind for metric in metrics}, any_scores=any_scores)
    groups = ByGroups.of(call.frame, call.by, kept)
    values = groups.each(observed, lambda group: score_arrays(metrics, group)[:, 0])
    by_metric = np.reshape(values, (len(values), len(metrics))).T
    result = metric_frame(metrics, by_metric, observed.levels)
    return groups.label(result, np.tile(np.arange(len(values)), len(metrics)))


def metric_frame(metrics: Sequence[Metric], values: Floats, levels: Levels | None) -> pl.DataFrame:
    """R's three columns, from (metrics, groups) values."""
    groups = range(values.shape[1])
    estimators = [estimator_for(metric, levels) for metric in metrics]
    return pl.DataFrame(
        [
            pl.Series(".metric", [metric.name for metric in metrics for _ in groups], pl.String),
            pl.Series(".estimator", [name for name in estimators for _ in groups], pl.String),
            pl.Series(".estimate", values.ravel(), nan_to_null=True),
        ]
    )
