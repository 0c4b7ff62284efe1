"""A report's first screen: which model, how good it is, and whether that is more than luck."""

import math
from typing import NamedTuple

from knnframe.core.errors import counted
from knnframe.reports import words
from knnframe.reports.digits import Digits, percent
from knnframe.reports.meanings import meaning_of
from knnframe.reports.page import Answer, Tile
from knnframe.reports.study import Entrant, Study
from knnframe.reports.uncertainty import (
    FinalScores,
    Interval,
    lead_over_null,
    lead_over_rival,
    resamples_won,
)
from knnframe.scoring.metric import Metric


class _Catch(NamedTuple):
    """How the predictions of one class came out."""

    label: str
    caught: int
    present: int
    flagged: int


def answers(study: Study, tested: FinalScores | None) -> list[Answer]:
    """The questions that a reader comes with, each with its answer."""
    found = {
        "Which model?": _choice(study),
        "How good is it?": _performance(study, tested),
        "How many does it catch?": _catching(study),
        "Better than guessing?": _against_null(study, tested),
        "Better than its rivals?": _against_rival(study),
    }
    return [Answer(question, text) for question, text in found.items() if text]


def tiles(study: Study, tested: FinalScores | None) -> list[Tile]:
    """The same answers as figures."""
    metric, featured = study.headline, study.featured
    score, std_err = featured.score(metric)
    digits = _digits(study, tested, metric)
    if tested is None:
        label, note = "Held-out", "" if math.isnan(std_err) else f"± {digits(std_err)}"
    else:
        label, note = "Test", tested.scores[metric.name].limits(digits)
    shown = [Tile(f"{label} {metric.name}", digits(score), note)]
    if not (math.isnan(null := featured.null_score(metric)) or featured.is_null):
        shown.append(Tile(f"Null model's {metric.name}", digits(null), "on the same rows"))
    if (catch := _catch(study)) and catch.present:
        share = percent(catch.caught, catch.present)
        shown.append(Tile(f"Caught, of {catch.label}", share, _of(catch.caught, catch.present)))
    return shown


def _digits(study: Study, tested: FinalScores | None, metric: Metric) -> Digits:
    return tested.scores[metric.name].digits if tested else Digits.of(*study.featured.score(metric))


def _of(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}"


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
    if chosen is not None and study.shortfall() == 0:
        return f"{model} It had the best {name} of {tried}, in {how}."
    digits = Digits.of(*best.score(study.metric))
    winner = f"{words.entrant_name(best)}, with {digits(best.score(study.metric)[0])}"
    if chosen is None:
        return f"{model} It was not a candidate in {how}, where the best {name} went to {winner}."
    return (
        f"{model} In {how}, its {name} was {digits(chosen.score(study.metric)[0])}. The best of "
        f"{tried} was {winner}."
    )


def _performance(study: Study, tested: FinalScores | None) -> str:
    metric, results = study.headline, study.featured.results
    score, std_err = study.featured.score(metric)
    digits = _digits(study, tested, metric)
    if tested is not None:
        where = f"On {counted(results.scores.resamples[0].sizes[1], 'test row')}"
        margin = _in_brackets(tested.scores[metric.name], digits)
    else:
        where = f"In {words.how_resampled(results)}"
        margin = "" if math.isnan(std_err) else f", with a standard error of {digits(std_err)}"
    return f"{where}, its {metric.name} was {digits(score)}{margin}. {meaning_of(metric)}"


def _in_brackets(interval: Interval, digits: Digits) -> str:
    limits = interval.limits(digits)
    return f" (95% interval: {limits})" if limits else ""


def _catch(study: Study) -> _Catch | None:
    sought, levels = study.sought_class, study.outcome.levels
    if sought is None or levels is None or (rows := study.featured.predictions) is None:
        return None
    is_true, is_flagged = (
        levels.encode(rows.get_column(name)) == sought
        for name in (study.outcome.name, ".pred_class")
    )
    counts = (int(among.sum()) for among in (is_true & is_flagged, is_true, is_flagged))
    return _Catch(f"“{levels.labels[sought]}”", *counts)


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


def _against_null(study: Study, tested: FinalScores | None) -> str:
    featured = study.featured
    scorer = featured.results.scores.scorer
    if featured.is_null:
        return f"No. It is the null model, which always predicts {scorer.null_guess}."
    fair = (
        metric
        for metric in (study.headline, *scorer.metrics.metrics)
        if not metric.rewards_a_constant
        and not math.isnan(featured.score(metric)[0] - featured.null_score(metric))
    )
    if (metric := next(fair, None)) is None:
        return f"These scores cannot say, as {study.headline.name} is no fair test of a guess."
    digits = _digits(study, tested, metric)
    null = (
        f"A null model that always predicts {scorer.null_guess} gets "
        f"{digits(featured.null_score(metric))} for {metric.name}"
    )
    if metric is not study.headline:
        null = f"{null} (a fairer test of guessing than {study.headline.name})"
    lead = tested.leads[metric.name] if tested else lead_over_null(featured, metric)
    return _verdict(null, lead, digits, _record(featured, None, metric))


def _against_rival(study: Study) -> str:
    if len(study.runs) < 2 or study.chosen is None:
        return ""
    best, *others = study.leaders
    is_chosen_best = study.chosen.id == best.id
    rivals = (e for e in others if (not e.is_null if is_chosen_best else e.id == study.chosen.id))
    if (rival := next(rivals, None)) is None:
        return ""
    lead = lead_over_rival(study, rival)
    if math.isnan(lead.estimate):
        return ""
    ours, theirs, rank = (best, rival, "next") if is_chosen_best else (rival, best, "best")
    digits = Digits.of(*best.score(study.metric))
    is_other_candidate = ours.position != study.chosen.position
    scored = (
        f"In {words.how_resampled(best.results)}, the {rank} workflow, {theirs.id}, reached "
        f"{digits(theirs.score(study.metric)[0])} for {study.metric.name}, against "
        f"{digits(ours.score(study.metric)[0])}"
        + (f" for {words.entrant_name(ours)}" if is_other_candidate else "")
    )
    record = _record(ours, theirs, study.metric)
    return _verdict(scored, lead if is_chosen_best else lead.reversed(), digits, record)


def _verdict(scores: str, lead: Interval, digits: Digits, record: str) -> str:
    """Yes, no or unsure, and why. The `record` stands in for limits that the `lead` lacks."""
    if lead.estimate == 0:
        return f"No. {scores}, so the two are level."
    is_ahead = lead.estimate > 0
    size = lead if is_ahead else lead.reversed()
    if size.upper > size.lower:
        digits = Digits(min(digits.decimals, size.digits.decimals))
    gap = (
        f"This one is {'better' if is_ahead else 'worse'} by {digits(size.estimate)}"
        f"{_in_brackets(size, digits)}"
    )
    if math.isnan(size.lower):
        return f"{'It seems so' if is_ahead else 'It seems not'}. {scores}. {gap}. {record}"
    if size.lower > 0:
        return f"{'Yes' if is_ahead else 'No'}. {scores}. {gap}, which is unlikely to be luck."
    return f"Not clearly. {scores}. {gap}, which could be luck."


def _record(one: Entrant, other: Entrant | None, metric: Metric) -> str:
    """What can be said of two models where no test holds. No `other` means the null model."""
    won, of = resamples_won(one, other, metric)
    if of < 2:
        return "With one score for each, whether that is luck was not tested."
    if one.results.scores.resamples.scheme.kind == "time":
        return (
            f"It won {_of(won, of)} windows. Windows that are close in time err alike, so no test "
            "can rule out luck."
        )
    return f"It won {_of(won, of)} resamples. They share too many rows for a test to rule out luck."
