"""The numbers of a run, and R's tidy tables of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.caching import cached_property
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.frames import frame_of
from knnframe.models.predictions import Predictions
from knnframe.pipeline.tailor import PostProcessor
from knnframe.rcompat.sums import means_of_present
from knnframe.resampling.split import Resamples, Split
from knnframe.scoring.metric import Metric, estimator_for, score_arrays
from knnframe.scoring.metric_set import metric_set
from knnframe.tuning.fold_work import FoldResult
from knnframe.tuning.held_out_scorer import HeldOutScorer


@dataclass(frozen=True, eq=False)
class Summary:
    """Scores averaged over the resamples where they are defined, each (metrics, candidates)."""

    mean: Floats
    n: Ints
    std_err: Floats

    @classmethod
    def of(cls, scores: Floats) -> "Summary":
        """From (resamples, metrics, candidates)."""
        n = np.count_nonzero(~np.isnan(scores), axis=0)
        mean = means_of_present(scores)
        with np.errstate(all="ignore"):
            # `hypot` gives the root of a sum of squares that would themselves overflow.
            deviations = np.nan_to_num(scores - mean) / np.sqrt(n * (n - 1))
            return cls(mean, n, np.where(n > 1, np.hypot.reduce(deviations, axis=0), np.nan))


@dataclass(frozen=True, eq=False)
class Scores:
    """Every candidate's scores on every resample. `candidates` has their parameters."""

    candidates: pl.DataFrame
    post: PostProcessor
    resamples: Resamples
    scorer: HeldOutScorer
    folds: tuple[FoldResult, ...]
    own_seed: int | None  # the run's `seed=`
    shared_seed: int | None  # the last `set_seed` before it
    advice: tuple[str, ...] = ()

    @property
    def thresholds(self) -> Floats | None:
        """Each candidate's, if a tailor sets one."""
        return self.post.thresholds

    @property
    def is_pooled(self) -> bool:
        """Whether folds of one row each were scored together, as the one entry of `folds`."""
        return len(self.folds) < len(self.resamples)

    def refuse_pooled(self, purpose: str, remedy: str) -> None:
        """Stop what needs a score for each resample. `purpose` is the subject of the message."""
        if self.is_pooled:
            raise KnnframeError(
                f"{purpose} needs a score for each resample, but every fold here has one row, so "
                f"their predictions were scored together. {remedy}, or resample with kf.vfold_cv()."
            )

    @cached_property
    def by_fold(self) -> Floats:
        """(resamples, metrics, candidates)."""
        return np.stack([fold.scores for fold in self.folds])

    @cached_property
    def summary(self) -> Summary:
        """The candidates' means."""
        return self._summary_of(self.by_fold)

    @cached_property
    def training_rows(self) -> Ints:
        """The rows that any resample learns from."""
        is_used = np.zeros(self.resamples.data.height, bool)
        for split in self.resamples:
            is_used[split.training_rows] = True
            if is_used.all():
                break
        return np.flatnonzero(is_used)

    @property
    def scored_splits(self) -> Sequence[Split]:
        """A split for each of the `folds`.

        Pooled folds share one constant. A mean that leaves out each row in turn falls whenever
        that row is high, which would give the null model an R squared of 1 and an AUC of 0.
        """
        if not self.is_pooled:
            return self.resamples.splits
        return [Split(self.resamples.data, self.training_rows, self.resamples.testing_rows)]

    def of_rival(
        self, predict: Callable[[Split], Predictions], metrics: Sequence[Metric]
    ) -> Floats:
        """`by_fold` for other predictions of the same rows, such as the null model's."""
        observed = (self.scorer.observed(predict(s), s.testing_rows) for s in self.scored_splits)
        with collected_warnings():  # that a constant has no precision, say, is no news to the user
            return np.stack([score_arrays(metrics, one) for one in observed])

    @cached_property
    def null_summary(self) -> Summary:
        """The null model's means, as one candidate."""
        return self._summary_of(self.of_rival(self.scorer.null_predictions, self.metrics))

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """In the metric set's order."""
        return self.scorer.metrics.metrics

    @property
    def metric_names(self) -> list[str]:
        """In the metric set's order."""
        return [metric.name for metric in self.metrics]

    def with_metric(self, metric: Metric) -> "Scores":
        """A lone split's scores, by this metric too if the kept predictions allow it."""
        [split], [fold] = self.resamples, self.folds
        assert fold.predictions is not None
        is_scorable = metric.kind != "probability" or fold.predictions.probabilities is not None
        if metric in self.metrics or not is_scorable:
            return self
        others = [other for other in self.metrics if other.name != metric.name]
        scorer = replace(self.scorer, metrics=metric_set(metric, *others))
        rescored = replace(fold, scores=scorer.score(fold.predictions, split.testing_rows))
        return replace(self, scorer=scorer, folds=(rescored,))

    def summary_table(
        self, candidates: Ints | None = None, only: int | None = None
    ) -> pl.DataFrame:
        """A row for each of these candidates, or all, and `only` one metric, or each by name."""
        candidates = np.arange(self.candidates.height) if candidates is None else candidates
        metrics = np.argsort(self.metric_names) if only is None else np.array([only])
        candidate, metric = candidates.repeat(len(metrics)), np.tile(metrics, len(candidates))
        *parameters, config = self.candidates[candidate]
        means = self._mean_columns(self.summary, metric, candidate)
        return tidy_frame([*parameters, *means, config])

    def null_table(self) -> pl.DataFrame:
        """A row for each metric, for the null model."""
        metric = np.argsort(self.metric_names)
        return tidy_frame(self._mean_columns(self.null_summary, metric, np.zeros_like(metric)))

    def fold_table(self) -> pl.DataFrame:
        """A row for each candidate, resample and metric."""
        values = self.by_fold.transpose(2, 0, 1)
        candidate, fold, metric = (index.ravel() for index in np.indices(values.shape))
        *parameters, config = self.candidates[candidate]
        estimates = _numbers(".estimate", values.ravel())
        return tidy_frame(
            [*self.ids[fold], *parameters, *self._metric_columns(metric), estimates, config]
        )

    def wide_summary_table(self) -> pl.DataFrame:
        """A row for each candidate, and a column of means for each metric."""
        means = dict(zip(self.metric_names, self.summary.mean, strict=True))
        return tidy_frame(
            [*self.candidates, *(_numbers(name, means[name]) for name in sorted(means))]
        )

    def wide_fold_table(self) -> pl.DataFrame:
        """A row for each candidate and resample, and a column for each metric."""
        values = self.by_fold.transpose(1, 2, 0)
        candidate, fold = (index.ravel() for index in np.indices(values.shape[1:]))
        estimates = map(_numbers, self.metric_names, values.reshape(len(values), -1))
        return tidy_frame([*self.candidates[candidate], *self.ids[fold], *estimates])

    @cached_property
    def ids(self) -> pl.DataFrame:
        """`id`, and `id2` for repeats, with a row for each resample."""
        return pl.DataFrame([split.ids for split in self.resamples])

    def _summary_of(self, scores: Floats) -> Summary:
        summary = Summary.of(scores)
        if not self.is_pooled:
            return summary
        return replace(summary, n=summary.n * sum(rows for _, rows in self.resamples.sizes))

    def _metric_columns(self, metric: Ints) -> list[pl.Series]:
        estimators = [estimator_for(one, self.scorer.outcome.levels) for one in self.metrics]
        return [
            pl.Series(".metric", self.metric_names).gather(metric),
            pl.Series(".estimator", estimators).gather(metric),
        ]

    def _mean_columns(self, summary: Summary, metric: Ints, candidate: Ints) -> list[pl.Series]:
        return [
            *self._metric_columns(metric),
            _numbers("mean", summary.mean[metric, candidate]),
            pl.Series("n", summary.n[metric, candidate]),
            _numbers("std_err", summary.std_err[metric, candidate]),
        ]


def _numbers(name: str, values: Floats) -> pl.Series:
    return pl.Series(name, values, nan_to_null=True)


def tidy_frame(parts: list[pl.Series]) -> pl.DataFrame:
    """A result's columns as a frame, if none of the user's names is also one of ours."""
    names = [series.name for series in parts]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise KnnframeError(
            f"This table needs the name {twice!r} for two of its columns. Rename the data's "
            "column, or the tune() id or metric, that has that name."
        )
    return frame_of(parts)
