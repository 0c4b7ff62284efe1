"""A run's data, recipe, model and seeds, in plain sentences."""

import platform
from importlib import import_module

import numpy as np

from knnframe.core.errors import counted
from knnframe.core.frames import columns
from knnframe.core.placeholders import Tune
from knnframe.models.knn.knn_spec import ENGINES, KnnSpec
from knnframe.models.spec import Spec
from knnframe.recipes.printing import named
from knnframe.recipes.recipe import Recipe
from knnframe.reports.tables import cell_text
from knnframe.tuning.results import HeldOutResults

_LIBRARIES = ("knnframe", "polars", "numpy", "altair")


def data_in_words(result: HeldOutResults, predictors: list[str]) -> list[str]:
    """The rows, the outcome and the predictors of a run."""
    resamples, outcome = result.scores.resamples, result.scores.scorer.outcome
    rows = counted(resamples.data.height, "row")
    if len(resamples) == 1:
        training, testing = resamples[0].sizes
        rows += f": {training:,} to learn from and {testing:,} held out"
    if outcome.levels is None:
        low, high = (cell_text(float(end(outcome.values)), "") for end in (np.min, np.max))
        spread = f"a number from {low} to {high}"
    else:
        sizes = np.bincount(outcome.values, minlength=outcome.width)
        labels = map(_with_spaces_shown, outcome.levels.labels)
        classes = [f"{label} ({n:,})" for label, n in zip(labels, sizes, strict=True)]
        spread = f"with the classes {named(classes)}"
    gaps = [series.name for series in columns(resamples.data, predictors) if series.has_nulls()]
    return [
        f"{rows}.",
        f"The outcome is {outcome.name}, {spread}.",
        f"{counted(len(predictors), 'predictor')}: {named(predictors)}.",
        *([f"Some values are missing in {named(gaps)}."] if gaps else []),
    ]


def _with_spaces_shown(label: str) -> str:
    return label if label == label.strip() else repr(label)


def recipe_in_words(recipe: Recipe) -> list[str]:
    """The steps, in order."""
    return [f"{step}." for step in recipe.describe()] or ["The predictors are used as they are."]


def model_in_words(spec: Spec) -> list[str]:
    """The model and its settings."""
    heading = f"{spec.title}, with the {spec.engine} engine."
    if not isinstance(spec, KnnSpec):
        return [heading, *spec.details()]
    distances: dict[object, str] = {1: "Manhattan", 2: "Euclidean"}
    distance = distances.get(spec.dist_power, f"Minkowski, of power {_setting(spec.dist_power)}")
    weighting = f"Votes are weighted; the kernel is {_setting(spec.kernel)}."
    return [
        heading,
        f"K, the number of neighbours, is {_setting(spec.neighbors)}.",
        "Every neighbour counts the same." if spec.is_plain_vote else weighting,
        f"Distance is {distance}.",
        *(f"{note[0].upper()}{note[1:].rstrip('.')}." for note in ENGINES[spec.engine].notes),
    ]


def inputs_in_words(recipe: Recipe) -> str:
    """The predictors of one workflow among several."""
    return f"From {named(recipe.predictors)}."


def null_in_words(result: HeldOutResults) -> str:
    """What the baseline is."""
    return f"The null model always predicts {result.scores.scorer.null_guess}."


def _setting(value: object) -> str:
    return "chosen by tuning" if isinstance(value, Tune) else str(value)


def seeds_in_words(result: HeldOutResults, final: HeldOutResults | None) -> list[str]:
    """The seeds behind a result, and behind the last fit that followed it."""
    own, shared = result.scores.own_seed, result.scores.shared_seed
    if own is not None:
        lines = [f"Seed: {own}. This run was given it as seed={own}."]
        if shared is not None:
            lines.append(f"The last seed given to set_seed() before this run was {shared}.")
    elif shared is not None:
        lines = [f"Seed: {shared}. That is the last given to set_seed() before this run."]
    else:
        lines = ["set_seed() was not called before this run."]
    if final is not None and final is not result and final.scores.own_seed is not None:
        lines.append(f"The last fit was given seed={final.scores.own_seed}.")
    return lines


def versions_in_words() -> str:
    """The software that made the numbers."""
    versions = [f"{name} {import_module(name).__version__}" for name in _LIBRARIES]
    return f"Made with {', '.join(versions)} and Python {platform.python_version()}."
