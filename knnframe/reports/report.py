"""`report`: a result as one HTML page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from knnframe.core.checks import instance
from knnframe.core.errors import collected_warnings, counted
from knnframe.core.files import PathLike, written_atomically
from knnframe.core.hints import explains_calls
from knnframe.plots.kit import positive_note
from knnframe.rcompat.stream import seeded
from knnframe.reports.answers import answers, tiles
from knnframe.reports.cautions import cautions
from knnframe.reports.page import page_html, page_path
from knnframe.reports.sections import evidence
from knnframe.reports.set_up import setup_lists, versions_in_words
from knnframe.reports.study import Study
from knnframe.scoring.metric import Metric
from knnframe.tuning.results import TuneResults
from knnframe.workflows.caret.train_result import TrainResult
from knnframe.workflows.last_fit import LastFit
from knnframe.workflows.sets import WorkflowSet


@explains_calls
def report(
    results: TuneResults | LastFit | WorkflowSet | TrainResult,
    path: PathLike,
    *,
    metric: str | Metric | None = None,
    last_fit: LastFit | None = None,
    title: str | None = None,
    notes: str | Sequence[str] = (),
    baseline: str | None = None,
) -> Path:
    """Write results as one HTML page that can be sent as it is.

    The page first says which model was chosen, how it did, whether that really beats the best
    constant and the other workflows, and what to be careful of. The evidence follows, and last the
    set-up. With no last fit, charts of the predictions need `save_pred=True`. With the `export`
    extra, the page opens offline.

    Args:
        results: The result of `tune_grid`, `fit_resamples`, `last_fit`, `workflow_map` or `train`.
        path: The file to write, which must end in .html.
        metric: What ranks the candidates. By default, as in `select_best` and `rank_results`.
        last_fit: The final test that followed the tuning, with the same positive class. The page
            then answers for its model, and scores it by `metric` too.
        title: The page's heading. By default it names the outcome.
        notes: A paragraph of your own, or a list of them. They are shown as plain text.
        baseline: A column of your own predictions, such as last year's value or the present rule,
            to compare the model with too. It need not be a predictor.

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
    return write_report(results, path, metric, last_fit, title, notes, baseline=baseline)


def write_report(
    results: object,
    path: PathLike,
    metric: str | Metric | None,
    final: LastFit | None,
    title: str | None,
    notes: str | Sequence[str],
    wording: Callable[[str], str] = str,
    baseline: str | None = None,
) -> Path:
    """`report`, for an interface that has its own `wording` of advice."""
    file = page_path(path)
    if title is not None:
        instance(title, "title", str, "text")
    if baseline is not None:
        instance(baseline, "baseline", str, "a column's name")
    paragraphs = [
        instance(note, "notes", str, "text, or a list of texts")
        for note in (notes if isinstance(notes, list | tuple) else [notes])
    ]
    # A model may be fitted again. That must not move the stream, or say again what the run said.
    with seeded(0), collected_warnings():
        study = Study.of(results, metric, final)
        subject = f"Predicting {study.outcome.name}"
        task = "A regression" if study.outcome.levels is None else "A classification"
        basis = f"{subject if title else task}, from {counted(len(study.outcome.values), 'row')}."
        page = page_html(
            title=title or subject,
            subtitle=" ".join([basis, *positive_note(study.featured.results.event)]),
            answers=answers(study, baseline),
            tiles=tiles(study),
            cautions=cautions(study, wording, baseline),
            notes=[note for note in paragraphs if note.strip()],
            sections=evidence(study),
            setup=setup_lists(study),
            footnote=versions_in_words(),
        )
    with written_atomically(file) as draft:
        draft.write(page.encode("utf-8", errors="replace"))
    return file
