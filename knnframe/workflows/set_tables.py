"""A workflow set's results, joined into R's tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from knnframe.models.spec import Spec
from knnframe.rcompat.stream import current_stream, seeded
from knnframe.scoring.metric import Metric
from knnframe.tuning import selection
from knnframe.tuning.results import TuneResults
from knnframe.tuning.scores import tidy_frame
from knnframe.workflows.workflow import Workflow


def kind_of(part: object) -> str:
    """What R calls a workflow's preprocessor or model."""
    if isinstance(part, Spec):
        return part.name
    return "formula" if isinstance(part, str) else "recipe"


def _position(result: TuneResults, metric: str | Metric | None) -> int:
    chosen = result.default_metric if metric is None else metric
    return selection.metric_position(result.scores, chosen)


def best_candidate(result: TuneResults, metric: str | Metric | None = None) -> pl.DataFrame:
    """The row of the best candidate, without `select_best`'s advice."""
    best = selection.ranking(result.scores, _position(result, metric))[0]
    return result.scores.candidates[int(best)]


def stacked(
    workflows: Mapping[str, Workflow],
    results: Mapping[str, TuneResults],
    tables: Sequence[pl.DataFrame],
) -> pl.DataFrame:
    """One table for each workflow, labelled and joined. `.config` stands for the parameters."""
    labelled = []
    for (id, member), table in zip(workflows.items(), tables, strict=True):
        labels = {
            "wflow_id": id,
            "preproc": kind_of(member.preprocessor),
            "model": kind_of(member.spec),
        }
        first, *others = (
            pl.repeat(text, table.height, eager=True).alias(name) for name, text in labels.items()
        )
        rest = [series for series in table if series.name not in results[id].scores.candidates]
        labelled.append(tidy_frame([first, table.get_column(".config"), *others, *rest]))
    return pl.concat(labelled, how="diagonal")


def ranked(
    workflows: Mapping[str, Workflow],
    results: Mapping[str, TuneResults],
    rank_metric: str | Metric | None,
    only_best: bool,
) -> pl.DataFrame:
    """Every candidate's metrics with its rank, best first."""
    first = next(iter(results.values())).scores
    tables, losses = [], list[float]()
    for result in results.values():
        table = result.collect_metrics()
        loss = selection.losses(result.scores, _position(result, rank_metric))
        if only_best:
            best = best_candidate(result, rank_metric)[".config"][0]
            table = table.filter(pl.col(".config") == best)
            loss = np.sort(loss)[:1]
        tables.append(table)
        losses.extend(loss)
    with seeded(1):  # R breaks ties at random, but always alike
        ranks = np.lexsort((current_stream().uniforms(len(losses)), np.array(losses))).argsort() + 1
    table = stacked(workflows, results, tables).rename({"preproc": "preprocessor"})
    shown = ["wflow_id", ".config", ".metric", "mean", "std_err", "n", "preprocessor", "model"]
    rank = pl.Series("rank", np.repeat(ranks, len(first.metric_names)))
    return table.select(*shown, rank).sort("rank", maintain_order=True)
