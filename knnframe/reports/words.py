"""Models and resamples, named in plain words."""

from knnframe.core.errors import counted
from knnframe.core.placeholders import Tune
from knnframe.pipeline.pipeline import Pipeline
from knnframe.plots.kit import short
from knnframe.recipes.recipe import learns_distance
from knnframe.reports.study import Entrant
from knnframe.reports.time_order import is_in_time_order
from knnframe.tuning.results import HeldOutResults


def model_name(pipeline: Pipeline, tuned: Entrant | None) -> str:
    """A filled-in model, with what tells it from others and all that was `tuned` for it."""
    spec, told = pipeline.spec, set()
    phrases = spec.phrases(learns_distance(pipeline.recipe))
    parts = list(filter(None, phrases.values()))
    if tuned is not None:
        marks = tuned.results.pipeline
        told = {mark.id for mark in marks.tailor.tunables}
        told |= {mark.id for mark in marks.spec.tunables if mark.argument in phrases}
        parts += [f"{n} = {value_text(v)}" for n, v in tuned.parameters.items() if n not in told]
    if pipeline.tailor.threshold is not None:
        parts.append(f"a probability threshold of {value_text(pipeline.tailor.threshold)}")
    return f"{spec.family} with {_series(parts)}" if parts else spec.family


def entrant_name(entrant: Entrant) -> str:
    """A label for a table or a caption: its workflow and tuned values, or else its model."""
    k = entrant.results.pipeline.neighbors_column
    values = ", ".join(
        f"{'K' if name == k else name} = {value_text(value)}"
        for name, value in entrant.parameters.items()
    )
    if entrant.id:
        return f"{entrant.id} ({values})" if values else entrant.id
    return values or entrant.results.spec.label


def how_resampled(results: HeldOutResults) -> str:
    """To follow "in": `10-fold cross-validation`."""
    resamples = results.scores.resamples
    if len(resamples) == 1:
        return f"one split that held out {counted(resamples[0].sizes[1], 'row')}"
    if is_in_time_order(resamples):
        return f"{len(resamples):,} windows in time"
    if resamples.scheme.kind == "bootstraps":
        return f"{len(resamples):,} bootstrap samples"
    repeats, rest = divmod(sum(rows for _, rows in resamples.sizes), resamples.data.height)
    if results.scores.is_pooled and not rest:
        return "leave-one-out cross-validation"
    if resamples.scheme.kind != "folds" or rest:
        return f"{len(resamples):,} splits of the data"
    folds = f"{len(resamples) // repeats:,}-fold cross-validation"
    return folds if repeats == 1 else f"{repeats:,} repeats of {folds}"


def model_in_words(pipeline: Pipeline) -> list[str]:
    """The model and its settings, a sentence for each."""
    spec, threshold = pipeline.spec, pipeline.tailor.threshold
    lines = [f"{spec.title}, with the {spec.engine} engine."]
    lines += spec.sentences(learns_distance(pipeline.recipe))
    if threshold is not None:
        least = "a tuned threshold" if isinstance(threshold, Tune) else value_text(threshold)
        lines.append(f"A row is called positive when its probability is at least {least}.")
    return lines


def value_text(value: object) -> str:
    """A setting's value, briefly."""
    if isinstance(value, Tune):
        return "chosen by tuning"
    return short(value) if isinstance(value, float) else str(value)


def _series(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
