"""`report`: a result as one HTML page."""

from collections.abc import Mapping
from pathlib import Path

from knnframe.core.checks import described, instance
from knnframe.core.errors import KnnframeError, collected_warnings, counted
from knnframe.core.files import PathLike, written_atomically
from knnframe.core.hints import explains_calls
from knnframe.plots.kit import positive_note
from knnframe.rcompat.stream import seeded
from knnframe.reports import sections, words
from knnframe.reports.page import Page, page_path
from knnframe.scoring.metric import Metric
from knnframe.tuning import selection
from knnframe.tuning.results import HeldOutResults, TuneResults
from knnframe.workflows.last_fit import LastFit
from knnframe.workflows.sets import WorkflowSet, first_result


@explains_calls
def report(
    results: TuneResults | LastFit | WorkflowSet,
    path: PathLike,
    *,
    metric: str | Metric | None = None,
    last_fit: LastFit | None = None,
) -> Path:
    """Write tuning results, a last fit or a workflow set as one HTML page.

    The page has the data, recipe and model in words, the metrics beside the null model's, the
    charts, any advice, the seed and the versions. Resampled results need `save_pred=True` for the
    confusion matrix and the curves. With the `export` extra, the page opens offline.

    Args:
        results: The result of `tune_grid`, `fit_resamples`, `last_fit` or `workflow_map`.
        path: The file to write, which must end in .html.
        metric: What ranks the candidates. By default, as in `select_best` and `rank_results`.
        last_fit: The final test that followed the tuning, to show on the same page.

    Returns:
        The path of the page.

    Examples:
        >>> import pathlib, tempfile
        >>> split = kf.initial_split(kf.datasets.iris(), seed=1)
        >>> final = kf.workflow("Species ~ .", kf.knn_spec()).last_fit(split)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     final.report(pathlib.Path(folder, "iris.html")).name
        'iris.html'
    """
    by_id = _results_by_id(results)
    file = page_path(path)
    if last_fit is not None:
        instance(last_fit, "last_fit", LastFit, "the result of last_fit()")
        outcomes = {result.recipe.outcome for result in (last_fit, *by_id.values())}
        if isinstance(results, LastFit) or len(outcomes) > 1:
            raise KnnframeError("`last_fit` goes with tuning results for the same outcome.")
    # Drawing may refit a model. That must not move the stream, or say again what the run said.
    with seeded(0), collected_warnings():
        page = _page(results, by_id, metric, last_fit).html()
    with written_atomically(file) as draft:
        draft.write(page.encode("utf-8", errors="replace"))
    return file


def _results_by_id(results: object) -> Mapping[str, HeldOutResults]:
    if isinstance(results, WorkflowSet):
        first_result(results)  # refuses a set that has no results yet
        return results.results
    if isinstance(results, TuneResults | LastFit):
        return {"": results}
    raise KnnframeError(
        "report() takes the result of tune_grid, fit_resamples, last_fit or workflow_map, "
        f"not {described(results)}."
    )


def _page(
    results: TuneResults | LastFit | WorkflowSet,
    by_id: Mapping[str, HeldOutResults],
    metric: str | Metric | None,
    final: LastFit | None,
) -> Page:
    first = next(iter(by_id.values()))
    if metric is None and isinstance(first, TuneResults):
        metric = first.default_metric
    position = 0 if metric is None else selection.metric_position(first.scores, metric)
    advice = [f"{id}: {note}" if id else note for id, r in by_id.items() for note in r.advice]

    parts = []
    if isinstance(results, LastFit):
        final = results
    elif isinstance(results, WorkflowSet):
        parts.append(sections.workflows_section(results, position, final is None))
    else:
        parts.append(sections.tuning_section(results, position, final is None))
        advice += _advice_on_best(results, position)
    if final is not None:
        parts.append(sections.last_fit_section(final, first.scores.metric_names[position]))
        advice += final.advice

    title = f"Predicting {first.recipe.outcome}"
    models = first.spec.title if len(by_id) == 1 else counted(len(by_id), "workflow")
    task = "regression" if first.scores.scorer.outcome.levels is None else "classification"
    subtitle = " ".join([f"{models}, for {task}.", *positive_note(first.event)])
    setup = sections.setup_lists(by_id, final or first)
    footnotes = [*words.seeds_in_words(first, final), words.versions_in_words()]
    return Page(title, subtitle, list(dict.fromkeys(advice)), setup, parts, footnotes)


def _advice_on_best(results: TuneResults, metric: int) -> list[str]:
    """What `select_best` would say, as that the best K is at the edge of the grid."""
    with collected_warnings() as notes:
        if results.scores.summary.n[metric].any():
            results.select_best(results.scores.metric_names[metric])
    return notes
