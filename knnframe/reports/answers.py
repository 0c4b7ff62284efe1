"""A report's first screen: which model, how good it is, and whether it beats the baseline."""

import math
from typing import NamedTuple

import numpy as np

from knnframe.core.errors import counted
from knnframe.reports import words
from knnframe.reports.digits import Digits, percent
from knnframe.reports.page import Tile
from knnframe.reports.study import Study
from knnframe.scoring.metric import Metric
from knnframe.tuning.baseline import fair_comparisons
from knnframe.tuning.comparison import Comparison, Performance
from knnframe.tuning.score_intervals import Interval

_MOST_PREDICTIONS_BOOTSTRAPPED = 200_000


class _Catch(NamedTuple):
    """How the predictions of one class came out."""

    label: str
    caught: int
    present: int
    flagged: int


def answers(study: Study) -> dict[str, str]:
    """The questions that a reader comes with, each with its answer."""
    found = {
        "Which model?": _choice(study),
        "How good is it?": _performance(study),
        "How many does it catch?": _catching(study),
        "Better than guessing?": _against_baseline(study),
        "Better than its rivals?": _against_rival(study),
    }
    return {question: text for question, text in found.items() if text}


def tiles(study: Study) -> list[Tile]:
    """The same answers as figures."""
    metric, featured, tested = study.headline, study.featured, study.tested
    score, std_err = featured.score(metric)
    digits = _digits(study, metric)
    if tested is None:
        label, note = "Held-out", "" if math.isnan(std_err) else f"± {digits(std_err)}"
    else:
        label, note = "Test", digits.limits(tested.scores[metric.name])
    shown = [Tile(f"{label} {metric.name}", digits(score), note)]
    if not (math.isnan(null := featured.baseline_score(metric)) or featured.is_null):
        shown.append(Tile(f"Null model's {metric.name}", digits(null), "on the same rows"))
    if (catch := _catch(study)) and catch.present:
        share = percent(catch.caught, catch.present)
        counts = f"{catch.caught:,} of {catch.present:,}"
        shown.append(Tile(f"Caught, of {catch.label}", share, counts))
    return shown


def _digits(study: Study, metric: Metric) -> Digits:
    if study.tested is None:
        return Digits.of(*study.featured.score(metric))
    return Digits.of_interval(study.tested.scores[metric.name])


def _choice(study: Study) -> str:
    featured, chosen = study.featured, study.chosen
    model = f"{words.model_name(featured.pipeline, chosen)}."
    if featured.id:
        model = f"The workflow {featured.id}: {model}"
    if not study.runs or (chosen is not None and study.tried == 1):
        return model
    best, name = study.leaders[0], study.metric.name
    if math.isnan(best.score(study.metric)[0]):
        return f"{model} No candidate can be called the best, as {name} is undefined for all."
    tried = counted(study.tried, "candidate")
    if len(study.runs) > 1:
        of_workflows = counted(len(study.runs), "workflow")
        tried = of_workflows if study.tried == len(study.runs) else f"{tried} from {of_workflows}"
    how = words.how_resampled(best.results)
    if chosen is not None and study.is_best(chosen):
        return f"{model} It had the best {name} of {tried}, in {how}."
    digits = Digits.of(*best.score(study.metric))
    winner = f"{words.candidate_name(best)}, with {digits(best.score(study.metric)[0])}"
    if chosen is None:
        return f"{model} It was not a candidate in {how}, where the best {name} went to {winner}."
    return (
        f"{model} In {how}, its {name} was {digits(chosen.score(study.metric)[0])}. The best of "
        f"{tried} was {winner}."
    )


def _performance(study: Study) -> str:
    metric, results = study.headline, study.featured.results
    score, std_err = study.featured.score(metric)
    digits = _digits(study, metric)
    if (tested := study.tested) is not None:
        where = f"On {counted(results.scores.resamples[0].sizes[1], 'test row')}"
        margin = _in_brackets(tested.scores[metric.name], digits)
    else:
        where = f"In {words.how_resampled(results)}"
        margin = "" if math.isnan(std_err) else f", with a standard error of {digits(std_err)}"
    return f"{where}, its {metric.name} was {digits(score)}{margin}. {words.meaning_of(metric)}"


def _in_brackets(interval: Interval, digits: Digits) -> str:
    limits = digits.limits(interval)
    return f" (95% interval: {limits})" if limits else ""


def _catch(study: Study) -> _Catch | None:
    of_interest, levels = study.class_of_interest, study.outcome.levels
    if of_interest is None or levels is None or study.featured.predictions is None:
        return None
    matrix, label = study.featured.confusion, levels.labels[of_interest]
    is_of_interest = np.array(matrix.levels.labels) == label  # all False if no held-out row has it
    flagged, present = matrix.counts[is_of_interest], matrix.counts[:, is_of_interest]
    return _Catch(f"“{label}”", flagged[:, is_of_interest].sum(), present.sum(), flagged.sum())


def _catching(study: Study) -> str:
    if (catch := _catch(study)) is None:
        return ""
    rows = "held-out row" if study.final is None else "test row"
    if not catch.present:
        return f"No {rows} is {catch.label}, so that is not known."
    among = f"the {counted(catch.present, rows)} of the class {catch.label}"
    if not catch.flagged:
        return f"It catches none of {among}: it never predicts that class."
    wrong = catch.flagged - catch.caught
    return (
        f"It catches {catch.caught:,} of {among} ({percent(catch.caught, catch.present)}), and "
        f"raises {counted(wrong, 'false alarm') if wrong else 'no false alarm'}. When it "
        f"predicts {catch.label}, it is right {percent(catch.caught, catch.flagged)} of the time."
    )


def _against_baseline(study: Study) -> str:
    featured, headline = study.featured, study.headline.name
    run = featured.results.scores
    if featured.is_null:
        return f"No. It is the null model, which always predicts {run.scorer.null_guess}."
    if not (fair := fair_comparisons(run, featured.position)):
        return f"These scores cannot say, as {headline} is no fair test of a guess."
    name = headline if headline in fair else next(iter(fair))
    comparison = fair[name]
    digits = _digits(study, comparison.ours.metric)
    scored = (
        f"A null model that always predicts {run.scorer.null_guess} gets "
        f"{digits(comparison.theirs.score)} for {name}"
    )
    if name != headline:
        scored += f" (a fairer test of guessing than {headline})"
    lead = study.tested.leads[name] if study.tested else _affordable_lead(comparison)
    return _verdict(scored, lead, digits, comparison)


def _against_rival(study: Study) -> str:
    if len(study.runs) < 2 or (chosen := study.chosen) is None:
        return ""
    best, metric = study.leaders[0], study.metric
    ours = next(leader for leader in study.leaders if leader.id == chosen.id)
    rivals = (one for one in study.leaders[1:] if not one.is_null)
    if (theirs := next(rivals, None) if ours is best else best) is None:
        return ""
    comparison = Comparison(
        Performance.of(ours.results.scores, metric),
        Performance.of(theirs.results.scores, metric),
        among=len(study.runs),
    )
    if math.isnan(comparison.difference):
        return ""
    digits = Digits.of(*best.score(metric))
    scored = (
        f"In {words.how_resampled(best.results)}, the {'next' if ours is best else 'best'} "
        f"workflow, {theirs.id}, reached {digits(comparison.theirs.score)} for {metric.name}, "
        f"against {digits(comparison.ours.score)}"
    )
    if ours.position != chosen.position:
        scored += f" for {words.candidate_name(ours)}"
    return _verdict(scored, _affordable_lead(comparison), digits, comparison)


def _affordable_lead(comparison: Comparison) -> Interval:
    """With no limits if they would take a long bootstrap, of many candidates on a large split."""
    run, candidates = comparison.ours.run, len(comparison.ours.means) + len(comparison.theirs.means)
    predictions = candidates * run.resamples[0].sizes[1] * run.scorer.outcome.width
    is_slow = len(run.resamples) == 1 and predictions > _MOST_PREDICTIONS_BOOTSTRAPPED
    return Interval(comparison.difference) if is_slow else comparison.lead


def _verdict(scored: str, lead: Interval, digits: Digits, comparison: Comparison) -> str:
    """Yes, no or unsure, and why."""
    if lead.estimate == 0:
        return f"No. {scored}, so the two are level."
    is_ahead = lead.estimate > 0
    size = lead if is_ahead else lead.reversed()
    if size.upper > size.lower:
        digits = Digits(min(digits.decimals, Digits.of_interval(size).decimals))
    facts = (
        f"{scored}. This one is {'better' if is_ahead else 'worse'} by {digits(size.estimate)}"
        f"{_in_brackets(size, digits)}"
    )
    if size.verdict is None:
        return f"{'It seems so' if is_ahead else 'It seems not'}. {facts}. {_wins(comparison)}"
    if size.verdict == "better":
        return f"{'Yes' if is_ahead else 'No'}. {facts}, which is unlikely to be luck."
    return f"Not clearly. {facts}, which could be luck."


def _wins(comparison: Comparison) -> str:
    """What can be said of two models where no test holds."""
    won, of = comparison.wins
    if of < 2:
        return "With one score for each, whether that is luck was not tested."
    wins = f"It won {won:,} of {of:,}"
    if comparison.ours.run.resamples.scheme.kind == "time":
        reason = "Windows that are close in time err alike"
        return f"{wins} windows. {reason}, so no test can rule out luck."
    return f"{wins} resamples. They share too many rows for a test to rule out luck."
