"""Column names that are easy to type."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from knnframe.core.formulas import ROW_NAME_COLUMNS, ROW_NAMES
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.hints import explains_calls

_SPELT_OUT = str.maketrans(
    {
        "'": "",
        '"': "",
        "\u02bc": "_",
        "©": "_c_",
        "®": "_r_",
        "™": "_tm_",
        "%": "_percent_",
        "#": "_number_",
    }
    | {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th"}
    | {"Æ": "AE", "Œ": "OE", "Ø": "O", "Ł": "L", "Đ": "D", "Ð": "D", "Þ": "TH"}
    | {"\u0131": "i", "ħ": "h", "ŧ": "t", "ŋ": "n", "ĸ": "q", "ƒ": "f"}
    | {"ẞ": "SS", "Ħ": "H", "Ŧ": "T", "Ŋ": "N"}
)
_LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_MICRO = re.compile(r"(?<![\u0386-\u03ce])\u03bc(?![\u0386-\u03ce])")  # a mu outside Greek words
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@explains_calls
def clean_names(data: FrameLike) -> pl.DataFrame:
    """Rename every column to snake_case, as R's `janitor::clean_names` does.

    Accents go, `%` and `#` become words, a leading digit gets an `x`, and repeats are numbered.
    The `µ` of a unit becomes `u`. Other alphabets stay. So does `.row_name`, which keeps it out
    of `y ~ .`.

    Examples:
        >>> messy = pl.DataFrame({"Sepal.Length": 1, "% Café ": 2, "bodyMass": 3, "2020": 4})
        >>> kf.clean_names(messy).columns
        ['sepal_length', 'percent_cafe', 'body_mass', 'x2020']
    """
    frame = as_frame(data)
    names = made_distinct(
        [ROW_NAMES if n in ROW_NAME_COLUMNS else _snake_case(n) for n in frame.columns]
    )
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def made_distinct(names: Sequence[str]) -> list[str]:
    """Repeats numbered: `a`, `a_2`, `a_3`. A name that is already distinct never changes."""
    taken = set(names)
    counts: dict[str, int] = {}
    distinct = []
    for name in names:
        new = name
        while name in counts and new in taken:
            counts[name] += 1
            new = f"{name}_{counts[name]}"
        counts.setdefault(name, 1)
        taken.add(new)
        distinct.append(new)
    return distinct


def _snake_case(name: str) -> str:
    plain = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", name.translate(_SPELT_OUT)))
    humped = _CAMEL_HUMP.sub("_", unicodedata.normalize("NFC", plain))
    lower = _MICRO.sub("u", humped).lower()
    # Letters, marks and numbers: `\w` would drop the vowel signs of scripts such as Hindi.
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in lower).split()
    joined = "_".join(words)
    return joined if joined[:1].isalpha() else f"x{joined}"
