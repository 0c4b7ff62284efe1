"""How cells spell numbers and gaps."""

import re

SPREADSHEET_ERRORS = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
]  # fmt: skip
# These mean "missing" only among numbers; elsewhere they may be labels.
GAPS = ["", "na", "n/a", "nan", "null", "?", ".", *map(str.lower, SPREADSHEET_ERRORS)]
# These may mean missing, zero or too small to measure.
PLACEHOLDER = r"^([-\u2013\u2014_*?./]+|n\.? ?[ad]\.?|missing|unknown)$"
# A point that cannot be one between thousands.
DECIMAL_POINT = r"\.([0-9]{0,2}|[0-9]{4,})$|^[-+]?(0?|[0-9]{4,})\.|\..*[eE]"
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor anything that stands in for one."""
    plain = cell.strip().lower()
    return not (is_number(plain) or plain in GAPS or re.match(PLACEHOLDER, plain))
