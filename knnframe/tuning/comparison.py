"""Whether one model is really better than another, or only luckier on these rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.checks import proportion
from knnframe.core.errors import KnnframeError, listed, warn
from knnframe.rcompat.stream import seeded
from knnframe.resampling.split import Resamples
from knnframe.scoring.metric import Metric
from knnframe.tuning import selection
from knnframe.tuning.results import TuneResults
from knnframe.tuning.score_intervals import bootstrap_scores, held_out_predictions
from knnframe.tuning.scores import Scores

_BOOTSTRAP_SAMPLES = 1000
_USE_FOLDS = "To compare, run workflow_map() on kf.vfold_cv(data, v=10)."


@dataclass(frozen=True, eq=False)
class Contender:
    """A workflow's best candidate. Its losses are signed so that lower is better."""

    loss: float
    losses: Floats  # in each resample, or in each bootstrap sample of a single split
    luck: float  # how much of `loss` it owes to being the best of several candidates


def comparison_table(
    results: Mapping[str, TuneResults], metric: str | Metric | None, alpha: float
) -> pl.DataFrame:
    """Each workflow's difference from the best, with its limits and a verdict, best first."""
    alpha, first = proportion(alpha, "alpha"), next(iter(results.values()))
    position = selection.metric_position(
        first.scores, first.default_metric if metric is None else metric
    )
    resamples, chosen = first.scores.resamples, first.scores.scorer.metrics.metrics[position]
    _refuse_unsound(results, resamples)
    sign = -1 if chosen.direction == "maximize" else 1
    contend = _on_one_split if len(resamples) == 1 else _on_resamples
    contenders = {id: contend(result.scores, position, sign) for id, result in results.items()}
    ids = [
        list(results)[at] for at in np.argsort([c.loss for c in contenders.values()], kind="stable")
    ]
    best, *rivals = (contenders[id] for id in ids)
    if math.isnan(best.loss):
        selection.best_first(first.scores, position)  # says that the metric is never defined

    # The best is picked after looking, so any pair might have been the one tested.
    tail = alpha / (len(ids) * (len(ids) - 1))
    gaps = [[0, np.nan, np.nan], *(_gap(rival, best, resamples, tail) for rival in rivals)]
    difference, low, high = np.array(gaps).T
    verdicts = [None if np.isnan(limit) else "worse" if limit > 0 else "tied" for limit in low[1:]]
    numbers = {
        "mean": sign * np.array([contenders[id].loss for id in ids]),
        "difference": sign * difference + 0.0,
        ".lower": low if sign > 0 else -high,
        ".upper": high if sign > 0 else -low,
    }
    verdict = pl.Series(["best", *verdicts], dtype=pl.String)
    return pl.DataFrame({"wflow_id": ids, **numbers, "verdict": verdict}, nan_to_null=True)


def _gap(rival: Contender, best: Contender, resamples: Resamples, tail: float) -> Sequence[float]:
    """How much more the rival loses, and the limits of that."""
    from scipy.special import stdtrit  # slow to import

    paired = rival.losses - best.losses
    paired = paired[~np.isnan(paired)]
    if len(paired) < 2:
        return rival.loss - best.loss, np.nan, np.nan
    if len(resamples) == 1:
        gap, reach = rival.loss - best.loss, -NormalDist().inv_cdf(tail) * paired.std(ddof=1)
    else:
        # Nadeau and Bengio's correction: resamples that share training rows are not independent.
        training, testing = np.sum([split.sizes for split in resamples], axis=0)
        std_err = paired.std(ddof=1) * math.sqrt(1 / len(paired) + testing / training)
        gap, reach = paired.mean(), -stdtrit(len(paired) - 1, tail) * std_err
    return gap, gap - reach - best.luck, gap + reach + rival.luck


def _on_resamples(scores: Scores, metric: int, sign: int) -> Contender:
    """Its luck is what it loses when each resample's candidate is chosen on the other resamples."""
    best, losses = selection.ranking(scores, metric)[0], sign * scores.by_fold[:, metric]
    is_defined, known = ~np.isnan(losses), np.nan_to_num(losses)
    with np.errstate(all="ignore"):
        elsewhere = (known.sum(axis=0) - known) / (is_defined.sum(axis=0) - is_defined)
    picked = losses[np.arange(len(losses)), _lowest(elsewhere)]
    loss = selection.losses(scores, metric)[best]
    return Contender(loss, losses[:, best], _luck(picked - losses[:, best]))


def _on_one_split(scores: Scores, metric: int, sign: int) -> Contender:
    """Its luck is how much each bootstrap sample flatters the candidate that it would choose."""
    with seeded(1):  # every workflow gets the same samples, and every call the same table
        chosen = scores.scorer.metrics.metrics[metric]
        samples = bootstrap_scores([chosen], held_out_predictions(scores), _BOOTSTRAP_SAMPLES)
    best, observed = selection.ranking(scores, metric)[0], selection.losses(scores, metric)
    losses = sign * samples[0].T
    flattery = observed - losses
    excess = flattery[np.arange(len(losses)), _lowest(losses)] - flattery[:, best]
    return Contender(observed[best], losses[:, best], _luck(excess))


def _lowest(losses: Floats) -> Ints:
    return np.asarray(np.where(np.isfinite(losses), losses, np.inf).argmin(axis=1))


def _luck(excesses: Floats) -> float:
    defined = excesses[~np.isnan(excesses)]
    return max(0.0, float(defined.mean())) if len(defined) else 0.0


def _refuse_unsound(results: Mapping[str, TuneResults], resamples: Resamples) -> None:
    if len(results) < 2:
        raise KnnframeError("This set has one workflow. Add a rival, such as kf.null_model().")
    if len(events := {result.event for result in results.values()}) > 1:
        raise KnnframeError(
            f"These workflows have different positive classes ({listed(events)}). "
            "Give workflow_map() one `event`."
        )
    next(iter(results.values())).scores.refuse_pooled("compare_models()", "Use rank_results()")
    if len(resamples) == 1:
        _explain_one_split(results)
    elif resamples.scheme.kind == "time":
        raise KnnframeError(
            "Windows in time are not exchangeable, as the test needs: neighbouring ones err alike. "
            "See whether one workflow wins in each, with collect_metrics(summarize=False)."
        )
    elif any(np.bincount(split.training_rows).max() > 1 for split in resamples):
        raise KnnframeError(
            "The test does not hold for bootstraps, whose training rows have copies. " + _USE_FOLDS
        )
    elif _repeats_one_split(resamples):
        raise KnnframeError(
            "These resamples all hold out the same rows, so they cannot show how much the scores "
            f"vary. Give that split once, with save_pred=True. {_USE_FOLDS}"
        )


def _repeats_one_split(resamples: Resamples) -> bool:
    first = np.sort(resamples[0].testing_rows)
    return all(np.array_equal(np.sort(split.testing_rows), first) for split in resamples)


def _explain_one_split(results: Mapping[str, TuneResults]) -> None:
    limitation = (
        "One split cannot show which workflow is better in general, as other training rows might "
        "change the order. It can only compare these fitted models, on independent rows like the "
        "held-out ones"
    )
    if any(result.scores.folds[0].predictions is None for result in results.values()):
        raise KnnframeError(f"{limitation}, and that needs save_pred=True. {_USE_FOLDS}")
    warn(f"{limitation}, which is what these verdicts do. {_USE_FOLDS}")
