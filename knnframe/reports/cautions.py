"""What a report's reader should be careful of."""

from collections.abc import Callable

import numpy as np

from knnframe.core.errors import collected_warnings, counted
from knnframe.reports.study import Entrant, Study
from knnframe.reports.time_order import is_in_time_order
from knnframe.reports.uncertainty import FinalScores, Interval
from knnframe.reports.words import how_resampled
from knnframe.scoring.metric import undefined_metrics
from knnframe.scoring.probability_metrics import pr_auc
from knnframe.tuning.results import TuneResults

_FEW_TEST_ROWS = 100
_FEW_OF_A_CLASS = 30


def cautions(study: Study, tested: FinalScores | None, wording: Callable[[str], str]) -> list[str]:
    """Those about the scores, and then the runs' own advice, put in the caller's `wording`."""
    found = [_hopeful(study), _uncounted_catch(study), _flattered_null(study)]
    if tested is not None:
        found += [_test_rows_reused(study), _worse_on_test(study, tested)]
        found += [_small_test(study), _narrow_interval(study, tested)]
    return [*filter(None, found), *_advice(study, wording)]


def _hopeful(study: Study) -> str:
    if study.final is not None or study.tried == 1:
        return ""
    return (
        "This score is hopeful: the same rows chose the model and scored it, and no test rows "
        "were used. Expect somewhat worse on new rows."
    )


def _uncounted_catch(study: Study) -> str:
    sought, levels = study.sought_class, study.outcome.levels
    if sought is None or levels is None or study.featured.predictions is not None:
        return ""
    return (
        f"A good score can hide that few rows of the class “{levels.labels[sought]}” are caught. "
        "The predictions were not kept, so those could not be counted."
    )


def _flattered_null(study: Study) -> str:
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
    return "The test score is hopeful, as the test rows also helped to choose the model."


def _worse_on_test(study: Study, tested: FinalScores) -> str:
    """Only where neither score's own error accounts for the gap."""
    if study.chosen is None or study.metric.name not in tested.scores:
        return ""
    score, (mean, std_err) = tested.scores[study.metric.name], study.chosen.score(study.metric)
    gap = Interval(*(end - mean for end in score)).as_lead(study.metric)
    if not gap.upper + 2 * std_err < 0:
        return ""
    return (
        f"It did clearly worse on the test rows than in {how_resampled(study.chosen.results)}, "
        f"where its {study.metric.name} was {score.digits(mean)}. The test rows may differ from "
        "the others, or the earlier score was hopeful."
    )


def _small_test(study: Study) -> str:
    [split], levels = study.featured.results.scores.resamples, study.outcome.levels
    truth = study.outcome.values[split.testing_rows]
    if len(truth) < _FEW_TEST_ROWS:
        size = f"only {counted(len(truth), 'row')}"
    elif levels is not None and (sought := study.sought_class) is not None:
        if (count := int((truth == sought).sum())) >= _FEW_OF_A_CLASS:
            return ""
        size = f"only {counted(count, 'row')} of the class “{levels.labels[sought]}”"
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
    said = [(leader.id, _bearing_on(study, leader)) for leader in models]
    if study.final is not None:
        said.append((study.featured.id, study.final.advice))
    said.append((study.featured.id, _on_the_choice(study)))
    for id, notes in said:
        for note in notes:
            owners.setdefault(wording(note), {})[id] = None
    return [
        note if "" in ids or len(ids) >= len(models) else f"{', '.join(ids)}: {note}"
        for note, ids in owners.items()
    ]


def _bearing_on(study: Study, leader: Entrant) -> tuple[str, ...]:
    """A run's advice, less that on metrics which only its rejected candidates lacked."""
    entrant = study.chosen if study.chosen and study.chosen.id == leader.id else leader
    scores = entrant.results.scores
    by_metric = zip(scores.metric_names, scores.by_fold[:, :, entrant.position].T, strict=True)
    defined = {name for name, values in by_metric if not np.isnan(values).any()}
    return tuple(note for note in scores.advice if not undefined_metrics(note) & defined)


def _on_the_choice(study: Study) -> tuple[str, ...]:
    """What `select_best` would say, as that the best K is at the edge of the grid."""
    with collected_warnings() as notes:
        if study.chosen is not None and study.shortfall() == 0:
            assert isinstance(study.chosen.results, TuneResults)
            study.chosen.results.select_best(study.metric)
    return tuple(notes)
