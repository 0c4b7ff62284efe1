"""`explain`: the neighbours behind each prediction."""

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.errors import KnnframeError, collected_warnings, counted
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.limits import EXPLAINED_CELLS
from knnframe.core.progress import progress
from knnframe.models.knn.default_engine import DefaultEngine
from knnframe.models.knn.engine import Voters
from knnframe.models.knn.knn_spec import KnnModel
from knnframe.models.outcome import Outcome
from knnframe.models.spec import check_rows
from knnframe.workflows.fitted import FittedWorkflow


def voters_table(fitted: FittedWorkflow, new_data: FrameLike | None) -> pl.DataFrame:
    """One row for each new row and neighbour."""
    model, recipe = fitted.model, fitted.recipe
    if not isinstance(model, KnnModel):
        raise KnnframeError(
            f"explain() lists neighbours, and this model ({fitted.spec.title}) has none. "
            "Use importance(), or tidy() for a linear or logistic model."
        )
    if new_data is None:
        rows = np.unique(recipe.training_rows)
        _check_size(fitted, model, len(rows))
        voters = _voters_among_others(fitted, model)
    else:
        new = as_frame(new_data, "new_data")
        _check_size(fitted, model, new.height)
        rows, voters = np.arange(new.height), model.voters(recipe.bake_predictors(new))
    return _table(fitted, rows, voters)


def _check_size(fitted: FittedWorkflow, model: KnnModel, rows: int) -> None:
    k, width = model.rule.neighbors, fitted.training.width + len(fitted.recipe.predictors)
    cause = f"Explaining {counted(rows, 'row')} with K = {k:,}"
    EXPLAINED_CELLS.check(rows * k * width, cause, "Ask about fewer rows at a time.")


def _voters_among_others(fitted: FittedWorkflow, model: KnnModel) -> Voters:
    """Upsampling copies a row, and a row's copies are left out with it."""
    origins = fitted.recipe.training_rows
    others = len(origins) - int(np.bincount(origins).max())
    check_rows(fitted.spec, others, "other training rows")
    if isinstance(model.engine, DefaultEngine):
        return model.engine.voters_among_others(model.rule, origins)
    return _voters_by_refitting(fitted, origins)


def _voters_by_refitting(fitted: FittedWorkflow, origins: Ints) -> Voters:
    """R's scaling and its order among ties depend on every row, so nothing less is exact."""
    predictors = fitted.recipe.baked_training[list(fitted.recipe.predictors)]
    outcome = Outcome.of(fitted.training[origins].get_column(fitted.outcome), fitted.levels)
    distinct, first = np.unique(origins, return_index=True)
    parts = []
    with collected_warnings(), progress(len(distinct), "Explaining", "row") as step:
        for number, origin in enumerate(distinct):
            kept = np.flatnonzero(origins != origin)
            model = fitted.spec.train(predictors[kept], outcome.of_rows(kept))
            assert isinstance(model, KnnModel)
            found = model.voters(predictors[int(first[number])])
            rows = (found.new_row + number, kept[found.training_row])
            parts.append((*rows, found.distance, found.weight, found.shares))
            step()
    return Voters(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _table(fitted: FittedWorkflow, rows: Ints, voters: Voters) -> pl.DataFrame:
    recipe = fitted.recipe
    training_row = recipe.training_rows[voters.training_row]
    rank = np.arange(len(training_row)) - voters.new_row.searchsorted(voters.new_row) + 1
    votes = {
        ".row": rows[voters.new_row],
        ".rank": rank,
        ".training_row": training_row.astype(np.int64),
        ".distance": voters.distance,
        ".weight": voters.weight,
    }
    shares = {f".share_{name}": voters.shares[:, at] for at, name in enumerate(recipe.predictors)}
    neighbors = fitted.training[training_row]
    ours, originals = {*votes, *shares}, {}
    for name in sorted(neighbors.columns, key=lambda name: name != fitted.outcome):
        shown = name
        while shown in ours or (shown != name and shown in neighbors.columns):
            shown += "_data"
        originals[shown] = neighbors.get_column(name)
    return pl.DataFrame(votes | originals | shares)
