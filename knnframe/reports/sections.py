"""The evidence in a report: a section for each question that it bears on."""

import math
from collections.abc import Sequence

import numpy as np

from knnframe.core.errors import counted
from knnframe.reports import figures, words
from knnframe.reports.digits import Digits
from knnframe.reports.page import Cell, RowStyle, ScoreTable, Section, TableRow
from knnframe.reports.study import ScoredCandidate, Study
from knnframe.tuning.baseline import FinalScores, fair_comparisons
from knnframe.tuning.score_intervals import Interval
from knnframe.tuning.scores import Summary

_BEST_SHOWN = 5
_MOST_LISTED = 200
_MOST_METRICS_ACROSS = 3  # what a phone holds


def evidence(study: Study) -> list[Section]:
    """The sections that apply, in the order in which the work was done."""
    sections = []
    if study.runs:
        sections.append(_tuning(study) if study.workflows is None else _workflows(study))
    if study.tested is not None:
        sections.append(_final_test(study, study.tested))
    sections.append(_predictions(study))
    if learned := figures.model_figures(study):
        rows = "all the rows" if study.final is None else "the training rows"
        sections.append(Section("What the model learned", f"From {rows}.", figures=learned))
    return sections


def _tuning(study: Study) -> Section:
    order = list(study.ranked(""))
    shown = order[:_BEST_SHOWN]
    if study.chosen is not None and study.chosen not in shown:
        shown.append(study.chosen)
    introduction, folded, folded_title = _how_scored(study), [], ""
    if len(order) > 1:
        introduction += f" The best candidates by {study.metric.name} come first."
    if len(order) > len(shown):
        folded = _score_tables(study, sorted(order[:_MOST_LISTED], key=lambda one: one.position))
        which = "all" if len(order) <= _MOST_LISTED else f"the best {_MOST_LISTED} of the"
        folded_title = f"Show {which} {counted(len(order), 'candidate')}"
    return Section(
        "Tuning" if len(order) > 1 else "Resampling",
        introduction,
        _score_tables(study, shown),
        figures.tuning_figures(study),
        folded,
        folded_title,
    )


def _workflows(study: Study) -> Section:
    candidates, chosen = study.distinct_leaders, study.chosen
    if chosen is not None and chosen not in candidates:
        candidates.append(chosen)
    return Section(
        "The workflows compared",
        f"{_how_scored(study)} Each workflow's best candidate, ranked by {study.metric.name}.",
        _score_tables(study, candidates),
        figures.set_figures(study),
    )


def _final_test(study: Study, tested: FinalScores) -> Section:
    featured, rows = study.featured, []
    fair = fair_comparisons(featured.results.scores)
    for metric in featured.results.scores.scorer.metrics.metrics:
        score, lead = tested.scores[metric.name], tested.leads[metric.name]
        digits = Digits.of_interval(score)
        cells = [
            _with_limits(score, digits),
            Cell(digits(featured.baseline_score(metric))),
            _with_limits(lead, digits) if metric.name in fair else Cell(""),
        ]
        rows.append(TableRow(metric.name, cells, "best" if metric is study.headline else ""))
    return Section(
        "The final test",
        f"{_featured_name(study)}, scored once on the test rows. In brackets are intervals of "
        f"about 95%, from {tested.samples:,} bootstrap samples of those rows.",
        [ScoreTable(["Metric", "This model", "Null model", "Better by"], rows)],
    )


def _with_limits(interval: Interval, digits: Digits) -> Cell:
    limits = digits.limits(interval)
    return Cell(digits(interval.estimate), limits and f"({limits})")


def _predictions(study: Study) -> Section:
    if study.featured.predictions is None:
        hint = "These were not kept. Run with save_pred=True, or report a last fit, to see them."
        return Section("The predictions", hint)
    rows = "held-out" if study.final is None else "test"
    return Section(
        "The predictions",
        f"{_featured_name(study)}, on the {rows} rows.",
        figures=figures.prediction_figures(study),
    )


def _featured_name(study: Study) -> str:
    name = words.model_name(study.featured.pipeline, study.chosen)
    return f"{name} ({study.featured.id})" if study.featured.id else name


def _how_scored(study: Study) -> str:
    results = study.leaders[0].results
    how = words.how_resampled(results)
    if len(results.scores.folds) > 1:
        return f"Each score is a mean ± its standard error, in {how}."
    together = ", with all the predictions scored together" if results.scores.is_pooled else ""
    return f"The scores in {how}{together}."


def _score_tables(study: Study, candidates: Sequence[ScoredCandidate]) -> list[ScoreTable]:
    """A row for each candidate, and the null model's. Many metrics take several tables."""
    scores = candidates[0].results.scores
    metrics = scores.scorer.metrics.metrics
    first = scores.metric_names.index(study.metric.name)
    order = [first, *(at for at in range(len(metrics)) if at != first)]
    digits = [Digits.of(*study.leaders[0].score(metric)) for metric in metrics]
    rows = [
        (words.candidate_name(e), e.results.scores.summary, e.position, _style(study, e))
        for e in candidates
    ]
    if not any(candidate.is_null for candidate in candidates):
        rows.append(("Null model", scores.null_summary, 0, "null"))

    def cell(summary: Summary, metric: int, candidate: int) -> Cell:
        mean, std_err, n = (
            x[metric, candidate] for x in (summary.mean, summary.std_err, summary.n)
        )
        spread = "" if np.isnan(std_err) else f"±\N{NO-BREAK SPACE}{digits[metric](std_err)}"
        counted_in = f" ({n} of {len(scores.folds)})" if 0 < n < len(scores.folds) else ""
        return Cell(digits[metric](mean), spread + counted_in)

    parts = np.array_split(order, math.ceil(len(order) / _MOST_METRICS_ACROSS))
    return [
        ScoreTable(
            ["Workflow" if candidates[0].id else "Candidate", *(metrics[at].name for at in part)],
            [
                TableRow(label, [cell(summary, at, position) for at in part], style)
                for label, summary, position, style in rows
            ],
        )
        for part in parts
    ]


def _style(study: Study, candidate: ScoredCandidate) -> RowStyle:
    if candidate == study.chosen:
        return "best"
    return "null" if candidate.is_null else ""
