"""The sections of a report: one for each kind of result, and the setup that they share."""

from collections.abc import Mapping, Sequence

import numpy as np

from knnframe.core.errors import counted
from knnframe.inspection.autoplot import autoplot
from knnframe.inspection.by_k import short_model
from knnframe.plots.kit import short
from knnframe.reports import figures, words
from knnframe.reports.page import BulletList, Cell, Figure, ScoreTable, Section, TableRow, Tile
from knnframe.reports.tables import beside_null, cell_text
from knnframe.tuning import selection
from knnframe.tuning.results import HeldOutResults, TuneResults
from knnframe.tuning.scores import Summary
from knnframe.workflows.last_fit import LastFit
from knnframe.workflows.sets import WorkflowSet, first_result

_BEST_SHOWN = 5
_MOST_LISTED = 200
_MOST_CHARTED = 2000
_MOST_OVERLAID = 6
_UNDEFINED = "undefined"


def setup_lists(results: Mapping[str, HeldOutResults], whole: HeldOutResults) -> list[BulletList]:
    """The data of `whole`, and each named result's recipe and model."""
    predictors = list({name: None for r in results.values() for name in r.recipe.predictors})
    lists = [BulletList("Data", words.data_in_words(whole, predictors))]
    for id, result in results.items():
        steps, model = words.recipe_in_words(result.recipe), words.model_in_words(result.spec)
        if len(results) == 1:
            lists.append(BulletList("Recipe", steps, numbered=bool(result.recipe.steps)))
            lists.append(BulletList("Model", model))
        else:
            lists.append(BulletList(id, [words.inputs_in_words(result.recipe), *steps, *model]))
    return lists


def tuning_section(results: TuneResults, metric: int, ends_page: bool) -> Section:
    """The candidates' metrics. If `ends_page`, no last fit follows, so the best is drawn too."""
    scores = results.scores
    order = selection.ranking(scores, metric).tolist()
    best, name, is_tuned = order[0], scores.metric_names[metric], scores.candidates.width > 1

    def table_of(candidates: Sequence[int]) -> ScoreTable:
        rows = [(_candidate_label(results, at), scores.summary, at) for at in candidates]
        return _metrics_table(results, "Candidate", rows, candidates.index(best))

    intro, tiles = _how_scored(results), [_mean_tile(results, metric, best)]
    if is_tuned:
        intro += f" The best of {counted(len(order), 'candidate')} by {name} is marked."
        tiles = [*_parameter_tiles(results, best, name), *tiles]
    full_table = None
    if len(order) > _BEST_SHOWN:
        which = "All the" if len(order) <= _MOST_LISTED else f"The best {_MOST_LISTED}"
        full_table = table_of(sorted(order[:_MOST_LISTED]))._replace(title=f"{which} candidates")
    charts = _metric_figures(results, "")
    if (predictions := figures.saved_predictions(results, best)) is not None:
        whose = f"The held-out rows, for {_candidate_label(results, best)}"
        charts += figures.prediction_figures(results, predictions, whose)
        charts += figures.curve_figures(results, {"": predictions})
    if ends_page:
        charts += figures.region_figures(results, best)
    return Section(
        "Tuning" if is_tuned else "Resampling",
        intro,
        tiles,
        table_of(order[:_BEST_SHOWN]),
        charts,
        full_table,
        lacks_predictions=predictions is None and ends_page,
    )


def last_fit_section(final: LastFit, metric: str) -> Section:
    """The metrics and the predictions on the test rows."""
    training, testing = final.scores.resamples[0].sizes
    rows = [
        (name, cell_text(estimate, _UNDEFINED), cell_text(null, _UNDEFINED))
        for name, _, estimate, null in beside_null(final).iter_rows()
    ]
    name, estimate, null = next((row for row in rows if row[0] == metric), rows[0])
    predictions = final.collect_predictions()
    charts = [
        *figures.prediction_figures(final, predictions, "The test rows"),
        *figures.region_figures(final, 0, final.fitted),
        *figures.curve_figures(final, {"": predictions}),
    ]
    return Section(
        "The final test",
        f"Fitted to {counted(training, 'training row')}, and scored once on "
        f"{counted(testing, 'test row')}. {words.null_in_words(final)}",
        [Tile(f"Test {name}", estimate, f"null model: {null}")],
        ScoreTable(
            ["Metric", short_model(final.spec), "Null model"],
            [TableRow(label, [Cell(score) for score in scores]) for label, *scores in rows],
        ),
        charts,
    )


def workflows_section(workflows: WorkflowSet, metric: int, ends_page: bool) -> Section:
    """The best candidate of each workflow, ranked."""
    name = first_result(workflows).scores.metric_names[metric]
    ids = workflows.rank_results(name, select_best=True)["wflow_id"].unique(maintain_order=True)
    ranked = {id: workflows.results[id] for id in ids}
    best = {id: int(selection.ranking(r.scores, metric)[0]) for id, r in ranked.items()}
    top, winner = next(iter(ranked.items()))
    rows = [
        (f"{id}: {_candidate_label(r, best[id])}", r.scores.summary, best[id])
        for id, r in ranked.items()
    ]

    leaders = list(ranked.items())[:_MOST_OVERLAID]
    charts = [
        Figure(autoplot(workflows, rank_metric=name), "Each workflow's best candidate.", wide=True)
    ]
    charts += [chart for id, result in leaders for chart in _metric_figures(result, id, name)]
    kept = {id: t for id, r in leaders if (t := figures.saved_predictions(r, best[id])) is not None}
    if kept:
        charts += figures.prediction_figures(winner, kept[top], f"The held-out rows of {top}")
        # Pooled over folds, a constant's small shifts would make a curve that means nothing.
        rivals = {
            id: rows for id, rows in kept.items() if not ranked[id].spec.traits.ignores_predictors
        }
        charts += figures.curve_figures(winner, rivals)
    if ends_page:
        charts += figures.region_figures(winner, best[top])
    return Section(
        "The workflows compared",
        f"{_how_scored(winner)} Each workflow's best candidate, ranked by {name}.",
        [Tile("Best workflow", top, f"by {name}"), _mean_tile(winner, metric, best[top])],
        _metrics_table(winner, "Workflow", rows, 0),
        charts,
        lacks_predictions=not kept and ends_page,
    )


def _parameters(results: TuneResults, candidate: int) -> dict[str, str]:
    values = results.scores.candidates.drop(".config").row(candidate, named=True)
    return {
        "K" if n == results.pipeline.neighbors_column else n: short(v) for n, v in values.items()
    }


def _candidate_label(results: TuneResults, candidate: int) -> str:
    if results.scores.candidates.width == 1:
        return short_model(results.spec)
    return ", ".join(f"{n} = {value}" for n, value in _parameters(results, candidate).items())


def _how_scored(results: TuneResults) -> str:
    resamples = results.scores.resamples
    spread = " Each score is a mean ± its standard error." if len(resamples) > 1 else ""
    rows = counted(resamples.data.height, "row")
    return f"{resamples.title}, on {rows}.{spread} {words.null_in_words(results)}"


def _metric_figures(results: TuneResults, id: str, only: str | None = None) -> list[Figure]:
    """A chart for each metric, which the page can then arrange to suit the screen."""
    if (candidates := results.scores.candidates.height) > _MOST_CHARTED:
        return [
            Figure(None, f"{candidates:,} candidates are too many to draw here; use autoplot().")
        ]
    if candidates == 1:
        return []
    whose = f"Workflow {id}. " if id else ""
    better = {"maximize": "Higher", "minimize": "Lower"}
    return [
        Figure(autoplot(results, metric=m.name), f"{whose}{better[m.direction]} is better.")
        for m in results.scores.scorer.metrics.metrics
        if only in (None, m.name)
    ]


def _metrics_table(
    results: HeldOutResults, heading: str, rows: Sequence[tuple[str, Summary, int]], best: int
) -> ScoreTable:
    """A row for each (label, summary, candidate), and then the null model's."""
    scores = results.scores

    def cells(summary: Summary, candidate: int) -> list[Cell]:
        return [_score(summary, at, candidate, len(scores.folds)) for at in range(len(summary.n))]

    body = [
        TableRow(label, cells(summary, candidate), "best" if position == best else "")
        for position, (label, summary, candidate) in enumerate(rows)
    ]
    null = TableRow("Null model", cells(scores.null_summary, 0), "null")
    return ScoreTable([heading, *scores.metric_names], [*body, null])


def _score(summary: Summary, metric: int, candidate: int, resamples: int) -> Cell:
    mean, std_err, n = (x[metric, candidate] for x in (summary.mean, summary.std_err, summary.n))
    spread = "" if np.isnan(std_err) else f"± {_number(std_err)}"
    counted_in = f" ({n} of {resamples})" if 0 < n < resamples else ""
    return Cell(_number(mean), spread + counted_in)


def _number(value: float) -> str:
    return cell_text(None if np.isnan(value) else float(value), _UNDEFINED)


def _parameter_tiles(results: TuneResults, best: int, metric: str) -> list[Tile]:
    return [Tile(f"Best {n}", v, f"by {metric}") for n, v in _parameters(results, best).items()]


def _mean_tile(results: TuneResults, metric: int, candidate: int) -> Tile:
    scores = results.scores
    mean, null = scores.summary.mean[metric, candidate], scores.null_summary.mean[metric, 0]
    label = f"{'Resampled' if len(scores.folds) > 1 else 'Held-out'} {scores.metric_names[metric]}"
    return Tile(label, _number(mean), f"null model: {_number(null)}")
