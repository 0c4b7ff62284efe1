"""Formulas such as `"y ~ a + b"`: names, backticks, `+`, `-` and `.`. Nothing is evaluated."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from knnframe.core.checks import instance
from knnframe.core.errors import KnnframeError, Remedy
from knnframe.core.frames import require_columns

ROW_NAMES = ".row_name"
# R's unnamed first column, as read_data, Polars and pandas name it.
ROW_NAME_COLUMNS = (ROW_NAMES, "", "Unnamed: 0", "__index_level_0__")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")  # as Arrow and Parquet keep it
_PIECE = re.compile(r"`(?:\\.|[^`\\])*`|.", re.DOTALL)
_ADD_TO_THE_FILE = "Add it to the file as a column, and name that."
_CALL = re.compile(r"([\w.]+)\s*\((.*)\)", re.DOTALL)


@dataclass(frozen=True)
class Formula:
    """The columns that a formula names. `left_out` holds the row names that `.` passed over."""

    outcome: str | None
    predictors: tuple[str, ...]
    left_out: tuple[str, ...] = ()


def parse_formula(formula: str, data: pl.DataFrame) -> Formula:
    """The outcome and the predictors, in the formula's order, checked against `data`."""
    instance(formula, "formula", str, 'text such as "y ~ a + b"')
    sides = split_terms(formula, "~")
    if len(sides) != 2 or not sides[1][1]:
        raise KnnframeError(
            f"The formula {formula!r} needs one ~, with the predictors after it. "
            'Write "y ~ a + b", or "y ~ ." for all the other columns.'
        )
    names = data.columns
    outcome = _outcome(sides[0][1], names)
    others = [name for name in names if name != outcome]
    predictors: dict[str, None] = {}
    left_out: list[str] = []
    for sign, term in _signed_terms(sides[1][1], names):
        if term == ".":
            left_out = [
                name for name in others if name in ROW_NAME_COLUMNS or _PANDAS_INDEX.fullmatch(name)
            ]
            chosen = [name for name in others if name not in left_out]
        elif term == "1" and sign == "+" and term not in names:
            chosen = []
        else:
            in_use = [*filter(None, [outcome]), *(predictors if sign == "+" else ())]
            chosen = [_name(term, names, in_use)]
        if sign == "-":
            predictors = {name: None for name in predictors if name not in chosen}
        else:
            predictors |= dict.fromkeys(chosen)
    if outcome in predictors:
        raise KnnframeError(
            f"{outcome!r} is on both sides of the formula, so the model would be told the "
            "answer. Remove it from the right side."
        )
    return Formula(outcome, tuple(predictors), tuple(n for n in left_out if n not in predictors))


def split_terms(text: str, operators: str) -> list[tuple[str, str]]:
    """Cut at the operators outside backticks and brackets: (operator before it, term) pairs."""
    terms, depth = [["", ""]], 0
    for piece in _PIECE.findall(text):
        if piece == "`":
            raise KnnframeError(f"A backtick in the formula {text!r} is never closed.")
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if depth <= 0 and piece in operators:
            terms.append([piece, ""])
        else:
            terms[-1][1] += piece
    return [(operator, term.strip()) for operator, term in terms]


def unquoted(term: str) -> str | None:
    """The name inside backticks, or None if the term is anything else."""
    if len(term) > 1 and term[0] == "`" and _PIECE.fullmatch(term):
        return re.sub(r"\\([`\\])", r"\1", term[1:-1])
    return None


def _outcome(side: str, names: Sequence[str]) -> str | None:
    if not side:
        return None
    if side not in names and (call := _CALL.fullmatch(side)) and "factor" not in call[1]:
        raise KnnframeError(
            f"A formula cannot compute {side}. ",
            Remedy(
                'For a log, use the workflow\'s .set_outcome_scale("log"). Otherwise transform the '
                "outcome beforehand with data.with_columns(), and name the new column.",
                command=_ADD_TO_THE_FILE,
            ),
        )
    if side not in names and len(split_terms(side, "+")) > 1:
        raise KnnframeError(f"A model has one outcome, but the formula has {side!r} before the ~.")
    return _name(side, names)


def _signed_terms(side: str, names: Sequence[str]) -> list[tuple[str, str]]:
    """The terms with their signs. Brackets group, so `. - (a + b)` removes both."""
    pieces = split_terms(side, "+-")
    if len(pieces) > 1 and not pieces[0][1]:
        pieces = pieces[1:]
    terms = []
    for sign, term in pieces:
        if not term:
            raise KnnframeError(f"A + or - in {side!r} has no column after it. Add or remove one.")
        if term[0] == "(" and term[-1] == ")" and term not in names:
            inner = _signed_terms(term[1:-1], names)
            terms += [("+" if (s == "-") == (sign == "-") else "-", t) for s, t in inner]
        else:
            terms.append((sign or "+", term))
    if any(term not in names for _, term in terms):
        bare = "".join(piece for piece in _PIECE.findall(side) if len(piece) == 1)
        for name in names:
            whole = rf"(?<![\w.]){re.escape(name)}(?![\w.])"
            if re.search(r"\w.*[-+]", name) and re.search(whole, bare):
                raise KnnframeError(f"Put the column {name!r} in backticks: `{name}`.")
    return terms


def _name(term: str, names: Sequence[str], in_use: Sequence[str] = ()) -> str:
    name = unquoted(term)
    if name is None and term not in names and (advice := _python_spelling(term)):
        raise KnnframeError(f"A formula holds only column names, +, - and ., not {term}. ", advice)
    name = term if name is None else name
    require_columns(names, [*in_use, name])
    return name


def _python_spelling(term: str) -> str:
    """How to get what an R user meant by this term; empty if it is only a wrong name."""
    parts = [unquoted(part) or part for _, part in split_terms(term, "*:")]
    if len(parts) > 1:
        return Remedy(
            f"For an interaction, write {' + '.join(parts)} and add "
            f".step_interact({':'.join(parts)!r}) to a recipe.",
            command=f"Write {' + '.join(parts)}: neighbours are near in all at once.",
        )
    if call := _CALL.fullmatch(term):
        function, inner = call[1], call[2].strip()
        name = unquoted(inner) or (inner if re.fullmatch(r"[\w.]+", inner) else "x")
        steps = {
            "log": f"step_log({name!r})",
            "log2": f"step_log({name!r}, base=2)",
            "log10": f"step_log({name!r}, base=10)",
            "log1p": f"step_log({name!r}, offset=1)",
            "scale": f"step_normalize({name!r})",
        }
        if function in steps:
            scaled = "Name the column itself: every number is normalised."
            return Remedy(
                f"Name the column itself, and add .{steps[function]} to a recipe.",
                command=scaled if function == "scale" else _ADD_TO_THE_FILE,
            )
        if "factor" in function:
            return Remedy(
                f"Make it text first: data.with_columns(pl.col({name!r}).cast(pl.String)).",
                command=f"Name the column itself, and pass --text-columns {shlex.quote(name)}.",
            )
    if call or len(split_terms(term, "^/")) > 1:
        return Remedy(
            'Make the column first, as in data.with_columns(x2=pl.col("x") ** 2), and name it.',
            command=_ADD_TO_THE_FILE,
        )
    if term in ("0", "1"):
        return "The intercept cannot be removed; leave this term out."
    if len(split_terms(term, ",")) > 1:
        return "Join the predictors with +, not with commas."
    return ""
