"""What a report's reader should be careful of."""

from collections.abc import Callable

import numpy as np

from knnframe.core.errors import collected_warnings, counted
from knnframe.reports.digits import Digits
from knnframe.reports.study import ScoredCandidate, Study
from knnframe.reports.time_order import is_in_time_order
from knnframe.reports.words import how_resampled
from knnframe.scoring.metric import undefined_metrics
from knnframe.scoring.probability_metrics import pr_auc
from knnframe.tuning.baseline import FinalScores
from knnframe.tuning.results import TuneResults
from knnframe.tuning.score_intervals import Interval

_FEW_TEST_ROWS = 100
_FEW_OF_A_CLASS = 30


def cautions(study: Study, wording: Callable[[str], str]) -> list[str]:
    """Those about the scores, and then the runs' own advice, put in the caller's `wording`."""
    found = [_optimistic_score(study), _uncounted_catch(study), _inflated_null_pr_auc(study)]
    if (tested := study.tested) is not None:
        found += [_test_rows_reused(study), _worse_on_test(study, tested)]
        found += [_small_test(study), _narrow_interval(study, tested)]
    return [*filter(None, found), *_advice(study, wording)]


def _optimistic_score(study: Study) -> str:
    if study.final is not None or study.tried == 1:
        return ""
    return (
        "This score is optimistic: the same rows chose the model and scored it, and no test rows "
        "were used. Expect somewhat worse on new rows."
    )


def _uncounted_catch(study: Study) -> str:
    of_interest, levels = study.class_of_interest, study.outcome.levels
    if of_interest is None or levels is None or study.featured.predictions is not None:
        return ""
    return (
        f"A good score can hide that few rows of the class “{levels.labels[of_interest]}” are "
        "caught. The predictions were not kept, so those could not be counted."
    )


def _inflated_null_pr_auc(study: Study) -> str:
    shown = [*study.runs.values(), study.featured.results]
    if not any(pr_auc in results.scores.scorer.metrics.metrics for results in shown):
        return ""
    return (
        "The null model's pr_auc is too high to compare with: its curve is one straight line down "
        "from a precision of 1, so it scores over 0.5 however rare the class. average_precision "
        "has no such fault."
    )


def _test_rows_reused(study: Study) -> str:
    if study.tried < 2:
        return ""
    [split], resamples = (e.results.scores.resamples for e in (study.featured, study.leaders[0]))
    if not (resamples.data is split.data or resamples.data.equals(split.data)):
        return ""
    testing_rows = split.testing_rows
    if not any(np.isin(fold.testing_rows, testing_rows).any() for fold in resamples):
        return ""
    return "The test score is optimistic, as the test rows also helped to choose the model."


def _worse_on_test(study: Study, tested: FinalScores) -> str:
    """Only where neither score's own error accounts for the difference."""
    if study.chosen is None or study.metric.name not in tested.scores:
        return ""
    score, (mean, std_err) = tested.scores[study.metric.name], study.chosen.score(study.metric)
    lead = Interval(*(end - mean for end in score)).oriented(study.metric)
    if not lead.upper + 2 * std_err < 0:
        return ""
    return (
        f"It did clearly worse on the test rows than in {how_resampled(study.chosen.results)}, "
        f"where its {study.metric.name} was {Digits.of_interval(score)(mean)}. The test rows may "
        "differ from the others, or the earlier score was optimistic."
    )


def _small_test(study: Study) -> str:
    [split], levels = study.featured.results.scores.resamples, study.outcome.levels
    truth = study.outcome.values[split.testing_rows]
    if len(truth) < _FEW_TEST_ROWS:
        size = f"only {counted(len(truth), 'row')}"
    elif levels is not None and (of_interest := study.class_of_interest) is not None:
        if (count := int((truth == of_interest).sum())) >= _FEW_OF_A_CLASS:
            return ""
        size = f"only {counted(count, 'row')} of the class “{levels.labels[of_interest]}”"
    else:
        return ""
    return (
        f"The test set has {size}. Another split could give quite different scores, and even "
        "the intervals may be too narrow."
    )


def _narrow_interval(study: Study, tested: FinalScores) -> str:
    score = tested.scores[study.headline.name]
    if score.lower == score.upper:
        return (
            f"The {study.headline.name} has no interval, as it was the same in every sample of "
            "the test rows. New rows may bring mistakes of a kind that these did not."
        )
    if is_in_time_order(study.featured.results.scores.resamples):
        return (
            "The test rows are one stretch of time. The intervals take them as independent, so "
            "another period may differ by more."
        )
    return ""


def _advice(study: Study, wording: Callable[[str], str]) -> list[str]:
    """Each note once, with the workflows that it is about unless that is all of them."""
    owners: dict[str, dict[str, None]] = {}
    models = [e for e in study.leaders if not e.is_null or e.id == study.featured.id]
    by_workflow = [(leader.id, _relevant_advice(study, leader)) for leader in models]
    if study.final is not None:
        by_workflow.append((study.featured.id, study.final.advice))
    by_workflow.append((study.featured.id, _selection_advice(study)))
    for id, notes in by_workflow:
        for note in notes:
            owners.setdefault(wording(note), {})[id] = None
    return [
        note if "" in ids or len(ids) >= len(models) else f"{', '.join(ids)}: {note}"
        for note, ids in owners.items()
    ]


def _relevant_advice(study: Study, leader: ScoredCandidate) -> tuple[str, ...]:
    """A run's advice, less that on metrics which only its rejected candidates lacked."""
    candidate = study.chosen if study.chosen and study.chosen.id == leader.id else leader
    scores = candidate.results.scores
    by_metric = zip(scores.metric_names, scores.by_fold[:, :, candidate.position].T, strict=True)
    defined = {name for name, values in by_metric if not np.isnan(values).any()}
    return tuple(note for note in scores.advice if not undefined_metrics(note) & defined)


def _selection_advice(study: Study) -> tuple[str, ...]:
    """What `select_best` would say, as that the best K is at the edge of the grid."""
    with collected_warnings() as notes:
        if study.chosen is not None and study.is_best(study.chosen):
            assert isinstance(study.chosen.results, TuneResults)
            study.chosen.results.select_best(study.metric)
    return tuple(notes)
