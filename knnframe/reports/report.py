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
from knnframe.reports.page import Markup, bullets, document, element, page_path
from knnframe.scoring.metric import Metric
from knnframe.tuning import selection
from knnframe.tuning.results import HeldOutResults, TuneResults
from knnframe.workflows.last_fit import LastFit
from knnframe.workflows.sets import WorkflowSet, first_result

Reportable = TuneResults | LastFit | WorkflowSet


@explains_calls
def report(
    results: Reportable,
    path: PathLike,
    *,
    metric: str | Metric | None = None,
    last_fit: LastFit | None = None,
) -> Path:
    """Write tuning results, a last fit or a workflow set as one HTML page, and give its path.

    The page has the data, recipe and model in words, the metrics beside the null model's, the
    charts, any advice, the seed and the versions. Resampled results need `save_pred=True` for the
    confusion matrix and the curves. With the `export` extra, the page opens offline.

    - `metric`: what ranks the candidates. By default, as in `select_best` and `rank_results`.
    - `last_fit`: the final test that followed the tuning, to show on the same page.

    Examples:
        >>> import pathlib, tempfile
        >>> split = kf.initial_split(kf.datasets.iris(), seed=1)
        >>> final = kf.workflow("Species ~ .", kf.knn_spec()).last_fit(split)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     final.report(pathlib.Path(folder, "iris.html")).name
        'iris.html'
    """
    members = _members(results)
    file = page_path(path)
    if last_fit is not None:
        instance(last_fit, "last_fit", LastFit, "the result of last_fit()")
        outcomes = {result.recipe.outcome for result in (last_fit, *members.values())}
        if isinstance(results, LastFit) or len(outcomes) > 1:
            raise KnnframeError("`last_fit` goes with tuning results for the same outcome.")
    # Drawing may refit a model. That must not move the stream, or say again what the run said.
    with seeded(0), collected_warnings():
        page = _page(results, members, metric, last_fit)
    with written_atomically(file) as draft:
        draft.write(page.encode("utf-8", errors="replace"))
    return file


def _members(results: object) -> Mapping[str, HeldOutResults]:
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
    results: Reportable,
    members: Mapping[str, HeldOutResults],
    metric: str | Metric | None,
    final: LastFit | None,
) -> str:
    first = next(iter(members.values()))
    if metric is None and isinstance(first, TuneResults):
        metric = first.default_metric
    position = 0 if metric is None else selection.metric_position(first.scores, metric)
    advice = [f"{id}: {note}" if id else note for id, m in members.items() for note in m.advice]

    parts = []
    if isinstance(results, LastFit):
        final = results
    elif isinstance(results, WorkflowSet):
        parts.append(sections.set_part(results, position, final is None))
    else:
        parts.append(sections.tuning_part(results, position, final is None))
        advice += _advice_on_best(results, position)
    if final is not None:
        parts.append(sections.last_fit_part(final, first.scores.metric_names[position]))
        advice += final.advice

    title = f"Predicting {first.recipe.outcome}"
    models = first.spec.title if len(members) == 1 else counted(len(members), "workflow")
    task = "regression" if first.scores.scorer.outcome.levels is None else "classification"
    subtitle = " ".join([f"{models}, for {task}.", *positive_note(first.event)])
    body = [
        element("header", element("h1", title), element("p", subtitle)),
        element("div", *(tile for part in parts for tile in part.tiles), style="tiles"),
        *_advice_section(advice),
        sections.setup_section(members, final or first),
        *(part.section for part in parts),
    ]
    return document(title, body, [*words.seeds_in_words(first, final), words.versions_in_words()])


def _advice_on_best(results: TuneResults, metric: int) -> list[str]:
    """What `select_best` would say, as that the best K is at the edge of the grid."""
    with collected_warnings() as notes:
        if results.scores.summary.n[metric].any():
            results.select_best(results.scores.metric_names[metric])
    return notes


def _advice_section(advice: list[str]) -> list[Markup]:
    notes = bullets(dict.fromkeys(advice))
    return [element("section", element("h2", "Advice"), notes, style="advice")] if advice else []
