"""Advice on a whole run: optimistic scores, and scores of the wrong class."""

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.errors import Argument, Message, Remedy, listed
from knnframe.core.frames import is_array, is_number_list, unnamed, with_plain_names
from knnframe.recipes.recipe import Recipe
from knnframe.resampling.split import Resamples
from knnframe.resampling.time_splits import date_columns, goes_forward, time_column
from knnframe.tuning.scores import Scores

_FEWEST_ROWS = 20
_LEAST_SHARE_OF_COPIES = 0.15
_TIMES_CHANCE = 4
_ROWS_TO_SAMPLE = 200
_FEWEST_DATES = 10
_DATE_PARTS = [("year", "yr"), ("month", "mnth", "mo"), ("day",), ("hour", "hr")]
_COMMON_SHARE = 0.6


def on_held_out_rows(recipe: Recipe, scores: Scores) -> list[str]:
    """Advice for any run that scores on held-out rows."""
    found = [
        _copies_in_training(recipe, scores),
        _random_in_time(scores.resamples),
        _unordered_in_time(scores.resamples),
        _common_positive_class(scores),
    ]
    return [note for note in found if note]


def _copies_in_training(recipe: Recipe, scores: Scores) -> str | None:
    resamples, outcome = scores.resamples, scores.scorer.outcome
    columns = [resamples.data.get_column(name) for name in recipe.predictors]
    parts = [part for series in columns if series.dtype != pl.Object for part in _halved(series)]
    rows = resamples.data.height
    if rows < _FEWEST_ROWS or not parts:
        return None
    parts.append(pl.Series(outcome.values))
    groups = _row_groups(parts)
    if groups.max() + 1 > rows * (1 - _LEAST_SHARE_OF_COPIES / 2):
        return None
    # A few coarse columns repeat by chance. They still do when each is shuffled within its class.
    strata = np.zeros(rows) if outcome.levels is None else outcome.values
    generator = np.random.default_rng(0)
    shuffles = (np.lexsort((generator.random(rows), strata)) for _ in parts)
    by_chance = _row_groups(
        [unnamed(s).gather(order) for s, order in zip(parts, shuffles, strict=True)]
    )
    if (
        _equal_pairs(groups) < _TIMES_CHANCE * _equal_pairs(by_chance)
        or _share_repeated(by_chance) > 0.5
    ):
        return None
    copied = held_out = 0
    for split in resamples:
        has_copy = np.isin(groups[split.testing_rows], groups[split.training_rows], kind="table")
        copied, held_out = copied + int(has_copy.sum()), held_out + len(has_copy)
        if held_out >= _ROWS_TO_SAMPLE:
            break
    if not copied or copied < _LEAST_SHARE_OF_COPIES * held_out:
        return None
    return Message(
        f"About {copied / held_out:.0%} of the held-out rows have an exact copy among the training "
        "rows, so the scores are too good for rows that are really new. ",
        Remedy(
            "Drop the copies first with data.unique(columns), naming the model's columns, or "
            "keep them together with kf.group_vfold_cv().",
            command="Remove the repeated rows from the file.",
        ),
    )


def _halved(series: pl.Series) -> list[pl.Series]:
    """An Array as two columns, since shuffling it whole would leave its copies as they are."""
    if not (is_array(series.dtype) or is_number_list(series.dtype)):
        return [series]
    lists = unnamed(series).arr.to_list() if is_array(series.dtype) else unnamed(series)
    return [lists.list.gather_every(2, offset) for offset in (0, 1)]


def _row_groups(parts: list[pl.Series]) -> Ints:
    """A number for each row, the same for equal rows."""
    return np.unique(with_plain_names(parts).hash_rows().to_numpy(), return_inverse=True)[1]


def _equal_pairs(groups: Ints) -> int:
    counts = np.bincount(groups)
    return int(counts @ (counts - 1))


def _share_repeated(groups: Ints) -> float:
    return float((np.bincount(groups)[groups] > 1).mean())


def _random_in_time(resamples: Resamples) -> str | None:
    if not resamples.scheme.is_random or resamples.scheme.group:
        return None
    names = next((key for key, times in _times(resamples.data).items() if _is_in_order(times)), ())
    if not names:
        return None
    is_one = len(names) == 1
    return Message(
        f"The rows are in order of {listed(names)}, but were held out at random, so the model "
        "learns from days after those that it predicts. For a score that holds for the future, ",
        Remedy(
            f"sort by {'it' if is_one else 'them'}, then use kf.initial_time_split() and "
            "kf.sliding_window() or kf.sliding_period().",
            command=f"pass --time {names[0]!r}."
            if is_one
            else "join them into a column of dates in the file, and name that with --time.",
        ),
    )


def _unordered_in_time(resamples: Resamples) -> str | None:
    if resamples.scheme.kind != "time" or time_column(resamples) is not None:
        return None
    times = _times(resamples.data)
    # Months and days with no year start again each January, though the rows are in order.
    keys = [names for names in times if len(names) == 1 or names[0].lower() in _DATE_PARTS[0]]
    if not keys or any(goes_forward(resamples, times[key]) for key in keys):
        return None
    names = dict.fromkeys(name for key in keys for name in key)
    return (
        f"The rows were split by position, but are not in order of {listed(names)}: the model "
        "learns from days after those that it predicts. If such a column says when a row is "
        f"from, sort before splitting: data.sort({listed(keys[0])}, maintain_order=True)."
    )


def _times(data: pl.DataFrame) -> dict[tuple[str, ...], pl.Series]:
    """What may say when a row is from: each date, then two or more such as year, month and day."""
    times: dict[tuple[str, ...], pl.Series] = {(n,): t for n, t in date_columns(data).items()}
    numeric = [name for name, dtype in data.schema.items() if dtype.is_numeric()]
    names = [name for part in _DATE_PARTS for name in numeric if name.lower() in part]
    for count in range(len(names), 1, -1):
        parts = with_plain_names(map(data.get_column, names[:count]))
        rank = pl.when(pl.all_horizontal(pl.all().is_not_null())).then(pl.struct(pl.all()))
        times[tuple(names[:count])] = parts.select(rank.rank("dense")).to_series()
    return {key: ticks for key, ticks in times.items() if ticks.min() != ticks.max()}


def _is_in_order(times: pl.Series) -> bool:
    times = times.drop_nulls()
    is_sorted = times.is_sorted() or times.is_sorted(descending=True)
    return is_sorted and times.n_unique() >= _FEWEST_DATES


def _common_positive_class(scores: Scores) -> str | None:
    scorer, levels = scores.scorer, scores.scorer.outcome.levels
    if levels is None or len(levels) != 2 or scorer.is_event_chosen:
        return None
    one_sided = [
        m.name for m in scorer.metrics.metrics if m.rewards_a_constant or m.two_classes_only
    ]
    if scores.thresholds is not None:
        one_sided.append("the threshold")
    share = np.mean(scorer.outcome.values == scorer.event) if one_sided else 0
    if share < _COMMON_SHARE:
        return None
    positive, rare = levels.values[scorer.event], levels.values[1 - scorer.event]
    return Message(
        f"No positive class was named, so {one_sided[0]} is for {positive!r}, which is "
        f"{share:.0%} of the rows. To find the rarer class, pass ",
        Argument("event", rare if isinstance(rare, str | int) else str(rare)),
        Remedy(f", or say it once with the workflow's .set_event({rare!r})"),
        ".",
    )
