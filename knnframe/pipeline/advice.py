"""What a marker would say about the data: mistakes that give a result, but a poor one."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats
from knnframe.core.errors import KnnframeError, Message, listed
from knnframe.core.frames import floats, kind, unnamed
from knnframe.models.outcome import Outcome
from knnframe.models.spec import Spec
from knnframe.recipes.prepared import PreparedRecipe

_SAMPLED_ROWS = 1000
_FEWEST_ROWS_FOR_A_PATTERN = 20
_ID_NAME = re.compile(r"(?i:(^|[ _.])(id|idx|row|rowid|rownum|row_name|key)|^index)$|[a-z]I[dD]$")
# One row for each year or age is an ordinary table, though the column counts up as an ID does.
_TIME_NAME = re.compile(r"(?i)(^|[ _.])(year|yr|month|week|day|hour|time|age)s?($|[ _.])")
_NUMBER = re.compile(r"\s*[-+$]?[\d.,]*\d([eE][-+]?\d+)?%?\s*")
_SWAMPING_SHARE = 0.99
_SPELLINGS_OF_MISSING = ["", "NA", "N/A", "n/a", "NaN", "null", "NULL", "?", ".", "-"]


@dataclass(frozen=True)
class Advice:
    """Remarks on raw columns, by name. They are held back until the recipe shows what it keeps."""

    remarks: dict[str, str]
    outcome: str
    raw_spreads: dict[str, float]

    @classmethod
    def of(cls, data: pl.DataFrame, predictors: Sequence[str], outcome: Outcome) -> "Advice":
        """Look over an even sample of the rows."""
        every = -(-data.height // _SAMPLED_ROWS)
        sample = data if every <= 1 else data[np.arange(0, data.height, every)]
        truth = outcome.values[:: max(1, every)]
        remarks, spreads = {}, {}
        for name in predictors:
            series = sample.get_column(name)
            remark = None
            if kind(series.dtype) == "nominal":
                remark = _text_remark(series) or _pattern_remark(series, truth, outcome)
            elif kind(series.dtype) != "other" and len(series):
                values = floats(series)
                spreads[name] = _spread(values)
                remark = _number_remark(name, values, every, truth, outcome, len(predictors))
            if remark:
                remarks[name] = remark
        target = sample.get_column(outcome.name)
        if kind(target.dtype) == "nominal" and outcome.levels is not None:
            labels = outcome.levels.labels
            if remark := _numbers_as_text(target, labels) or _near_twins(outcome.name, labels):
                remarks[outcome.name] = remark
        return cls(remarks, outcome.name, spreads)

    def on(self, recipe: PreparedRecipe, spec: Spec, said: Sequence[str]) -> tuple[str, ...]:
        """The remarks that hold for the predictors that the model is given, beyond those `said`."""
        used, baked = set(recipe.predictors), recipe.baked_training
        remarks = [
            remark
            for name, remark in self.remarks.items()
            if name == self.outcome or name in used or any(c.startswith(f"{name}_") for c in used)
        ]
        flat = [
            name
            for name, spread in self.raw_spreads.items()
            if not spread
            and name in used
            and not any(repr(name) in warning for warning in said)
            and unnamed(baked.get_column(name)).n_unique() == 1 < baked.height
        ]
        if flat:
            remarks.append(
                f"Every training row has the same value of {listed(flat)}, so nothing can be "
                "learned from it. Leave it out, or add step_zv() to a recipe."
            )
        return (*remarks, *(self._swamping(recipe) if spec.traits.depends_on_scale else []))

    def added_to(self, error: KnnframeError) -> str:
        """An error's message, with any remark on a column that it names: often the real cause."""
        related = [remark for name, remark in self.remarks.items() if repr(name) in str(error)]
        return Message(error, *(Message(" ", remark) for remark in related))

    def _swamping(self, recipe: PreparedRecipe) -> list[str]:
        if len(recipe.predictors) < 2:
            return []
        known = {} if recipe.steps else self.raw_spreads
        spreads = {
            name: known.get(name) or _baked_spread(recipe.baked_training.get_column(name))
            for name in recipe.predictors
        }
        widest, *others = sorted(spreads, key=spreads.__getitem__, reverse=True)
        # A step has scaled the column if its spread is no longer what it was.
        raw = self.raw_spreads.get(widest, np.inf)
        if not spreads[others[0]] or not raw / 2 <= spreads[widest] <= raw * 2:
            return []
        if sum((spreads[name] / spreads[widest]) ** 2 for name in others) > 1 - _SWAMPING_SHARE:
            return []
        return [
            f"The spread of {widest!r} (sd {spreads[widest]:.3g}) swamps that of the other "
            f"predictors (at most {spreads[others[0]]:.3g}), so it alone picks the neighbours. "
            "Scale them in a recipe: .step_normalize(kf.all_numeric_predictors())."
        ]


def _baked_spread(series: pl.Series) -> float:
    if kind(series.dtype) in ("nominal", "other"):
        return 0.5  # an engine that takes text makes 0/1 columns of it
    return _spread(floats(series)[:: 1 + len(series) // _SAMPLED_ROWS])


def _spread(values: Floats) -> float:
    """The sd of the finite values. A 0/1 column counts as 0.5 however rare its ones are."""
    if len(values) < 2:
        return 0.0
    with np.errstate(all="ignore"):
        shifted = values - values[0]
        squares = float(shifted @ shifted - shifted.sum() ** 2 / len(values))
    if not math.isfinite(squares):
        return _spread(values[np.abs(values) < 1e145])
    spread = math.sqrt(max(squares, 0) / (len(values) - 1))
    return 0.5 if 0 < spread < 0.5 and ((values == 0) | (values == 1)).all() else spread


def _number_remark(
    name: str, values: Floats, every: int, truth: Array, outcome: Outcome, predictors: int
) -> str | None:
    if len(values) < _FEWEST_ROWS_FOR_A_PATTERN:
        return None
    # A lone predictor on a straight line is a toy example, not a leak.
    if _is_copy(values, truth, outcome) and (
        predictors > 1 or outcome.levels is not None or (values == truth).all()
    ):
        return _copy_remark(name, outcome)
    if not float(values[0]).is_integer() or not np.isfinite(values).all() or (values % 1).any():
        return None
    ordered = np.sort(values)
    if (ordered[1:] == ordered[:-1]).any():
        return None
    # A training set holds only some of the rows, so its row numbers have gaps.
    counts_rows = ordered[-1] - ordered[0] < 2 * every * len(values) and predictors > 1
    is_id = _ID_NAME.search(name) or (counts_rows and not _TIME_NAME.search(name))
    return _id_remark(name) if is_id else None


def _pattern_remark(text: pl.Series, truth: Array, outcome: Outcome) -> str | None:
    if len(text) < _FEWEST_ROWS_FOR_A_PATTERN or text.has_nulls():
        return None
    codes = unnamed(text).rank("dense").to_numpy()
    if codes.max() == len(text):
        return _id_remark(text.name)
    is_copy = outcome.levels is not None and _is_copy(codes, truth, outcome)
    return _copy_remark(text.name, outcome) if is_copy else None


def _is_copy(values: Array, truth: Array, outcome: Outcome) -> bool:
    """Whether the values are the outcome in other units, or its classes under other names."""
    if outcome.levels is None:
        with np.errstate(all="ignore"):
            a, b = values - values.sum() / len(values), truth - truth.sum() / len(truth)
            return bool((a @ b) ** 2 / ((a @ a) * (b @ b)) > 1 - 1e-12)
    value_of_class = np.zeros(len(outcome.levels))
    value_of_class[truth] = values
    if (value_of_class[truth] != values).any():
        return False
    return len(np.unique(values)) == len(np.unique(truth)) > 1


def _id_remark(name: str) -> str:
    return (
        f"The predictor {name!r} looks like a row ID: every row has its own value. It says nothing "
        "about new rows, and leaks the outcome if the file is sorted. Leave it out of the formula."
    )


def _copy_remark(name: str, outcome: Outcome) -> str:
    return (
        f"The predictor {name!r} is a copy of the outcome {outcome.name!r}, so the scores will be "
        "too good to be true. Leave it out of the formula."
    )


def _text_remark(text: pl.Series) -> str | None:
    labels = sorted(unnamed(text).unique().drop_nulls().cast(pl.String))
    return _numbers_as_text(text, labels) or _near_twins(text.name, labels)


def _numbers_as_text(text: pl.Series, labels: Sequence[str]) -> str | None:
    """A few whole numbers may be codes that were made text on purpose, as an Enum surely was."""
    if isinstance(text.dtype, pl.Enum):
        return None
    present = [label for label in labels if label.strip() not in _SPELLINGS_OF_MISSING]
    numbers = [label for label in present if _NUMBER.fullmatch(label)]
    are_codes = len(labels) == len(numbers) <= 10 and all(label.isdigit() for label in numbers)
    if len(numbers) < max(2, 0.9 * len(present)) or are_codes:
        return None
    odd = sorted(set(labels) - set(numbers))
    return (
        f"Column {text.name!r} is text, but holds numbers such as {listed(numbers[:3])}"
        + (f" (and also {listed(odd, 3)})" if odd else "")
        + ", so each value counts as a class of its own. Cast it to Float64, or read the file "
        "with kf.read_data()."
    )


def _near_twins(name: str, labels: Sequence[str]) -> str | None:
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault("".join(label.casefold().split()), label)
        if twin != label:
            return (
                f"Column {name!r} has the labels {twin!r} and {label!r}, which differ only in case "
                "or spaces but count as two classes. If they are one, tidy the column with "
                ".str.strip_chars().str.to_lowercase()."
            )
    return None
