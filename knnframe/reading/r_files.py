"""R's own files as frames. `rdata` parses them into plain values; no code in them is run."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from knnframe.core.errors import Argument, KnnframeError, first_line, listed, suggestion, warn
from knnframe.core.extras import require_extra
from knnframe.core.formulas import ROW_NAMES
from knnframe.reading.column_names import made_distinct
from knnframe.reading.file_formats import check_unpacked_size

if TYPE_CHECKING:
    from rdata.parser import RData, RObject

_VECTORS = ("LGL", "INT", "REAL", "STR")
_LATIN1, _UTF8 = 1 << 2, 1 << 3  # R's marks on a string
_PARSING_ERRORS = (ValueError, LookupError, TypeError, AttributeError, AssertionError, RuntimeError)
_SECONDS = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}


def r_frame(content: bytes, name: str | None, encoding: str | None) -> pl.DataFrame:
    """The data frame, matrix or vector called `name` in an unpacked file, or its only one."""
    try:
        parsed = _parse(content)
        root = _RValue(parsed.object, encoding or parsed.extra.encoding or "utf-8")
        tables = dict(_tables(root, ""))
        chosen = _choose(list(tables), name)
        return _frame(tables[chosen], chosen.rpartition("$")[2] or "value")
    except KnnframeError:
        raise
    except _PARSING_ERRORS as error:
        # rdata has no errors of its own: it trips over what is absent or unknown to it.
        if isinstance(error, RuntimeError | KeyError) or "RObjectType" in str(error):
            raise KnnframeError(
                f"It holds a kind of R object that cannot be read ({first_line(error)}). "
                "In R, save the data frame alone with saveRDS()."
            ) from None
        raise KnnframeError("It is cut short or damaged. Download or save it again.") from None


def _parse(content: bytes) -> "RData":
    require_extra("rdata", "R's own format")
    from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectInfo, RObjectType, parse_data

    size = len(content)

    def sequence(dtype: type, kind: RObjectType, state: RObject) -> Any:
        """R stores 1:1e9 as three numbers, and rdata would cut a falling sequence short."""
        nonlocal size
        length, first, step = state.value
        size += 8 * int(length)
        check_unpacked_size(size)
        return plain(kind), (first + step * np.arange(length)).astype(dtype)

    def deferred_text(state: RObject) -> Any:
        """R stores as.character(numbers) as the numbers, which rdata would spell its own way."""
        numbers, scipen = (part.value for part in state.value)
        texts = (_as_character(number, int(scipen[0])) for number in numbers.tolist())
        characters = [RObject(plain(RObjectType.CHAR), text, None) for text in texts]
        return plain(RObjectType.STR), characters

    plain = partial(RObjectInfo, object=False, attributes=False, tag=False, gp=0, reference=0)
    constructors: dict[bytes, Any] = {
        **DEFAULT_ALTREP_MAP,
        b"deferred_string": deferred_text,
        b"compact_intseq": partial(sequence, np.int32, RObjectType.INT),
        b"compact_realseq": partial(sequence, np.float64, RObjectType.REAL),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the file's suffix, and the parts of functions
        return parse_data(content, altrep_constructor_dict=constructors)


def _as_character(number: float | None, scipen: int) -> bytes | None:
    """R's spelling: 15 digits, in scientific notation if that is shorter by more than `scipen`."""
    if number is None or math.isnan(number):
        return None
    if isinstance(number, int) or math.isinf(number):
        return str(number).title().encode()
    rounded = float(f"{number:.15g}")
    fixed = np.format_float_positional(rounded if abs(number) < 1e15 else number, trim="-")
    scientific = np.format_float_scientific(rounded, trim="-")
    return (scientific if len(fixed) - len(scientific) > scipen else fixed).encode()


@dataclass(frozen=True)
class _RValue:
    """A parsed R object, and the encoding of those strings that do not state theirs."""

    parsed: "RObject"
    encoding: str

    @property
    def kind(self) -> str:
        return self.parsed.info.type.name

    @property
    def classes(self) -> list[str | None]:
        return self.texts_of("class")

    def wrap(self, parsed: "RObject") -> "_RValue":
        return _RValue(parsed.referenced_object or parsed, self.encoding)

    def attribute(self, name: str) -> "_RValue | None":
        attributes = self.parsed.attributes
        return dict(self.wrap(attributes).items()).get(name) if attributes else None

    def texts_of(self, attribute: str) -> list[str | None]:
        found = self.attribute(attribute)
        return found.texts() if found else []

    def texts(self) -> list[str | None]:
        return [self._decoded(text) for text in self.parsed.value] if self.kind == "STR" else []

    def items(self) -> Iterator[tuple[str, "_RValue"]]:
        """A list's elements by name, or by position if they have none."""
        if self.kind == "VEC":
            names = self.texts_of("names")
            for position, element in enumerate(self.parsed.value):
                yield (names and names[position]) or str(position + 1), self.wrap(element)
        node = self.parsed
        while node.info.type.name == "LIST":
            name = self._decoded(self.wrap(node.tag).parsed.value) if node.tag else ""
            yield name or "", self.wrap(node.value[0])
            node = node.value[1]

    def _decoded(self, text: "RObject") -> str | None:
        if text.value is None:
            return None
        marks, raw = text.info.gp, bytes(text.value)
        # R itself takes latin1 to be Windows-1252.
        codec = "cp1252" if marks & _LATIN1 else "utf-8" if marks & _UTF8 else self.encoding
        try:
            return raw.decode("ascii" if raw.isascii() else codec)
        except (UnicodeError, LookupError):
            raise KnnframeError(
                f"Its text {raw[:40]!r} is not in {codec}. Name the encoding, as in ",
                Argument("encoding", "cp1252"),
                ".",
            ) from None


def _tables(value: _RValue, path: str) -> Iterator[tuple[str, _RValue]]:
    """Whatever can be a frame, under the name that R's `$` would reach it by."""
    if value.kind in _VECTORS or "data.frame" in value.classes:
        yield path, value
        return
    items = [(name, item) for name, item in value.items() if name != ".Random.seed"]
    for name, (_, item) in zip(made_distinct([name for name, _ in items]), items, strict=True):
        yield from _tables(item, f"{path}${name}" if path else name)


def _choose(paths: list[str], name: str | None) -> str:
    if not paths:
        raise KnnframeError("It holds no data frame, matrix or vector.")
    if name in paths:
        return name
    if name is not None and paths == [""]:
        raise KnnframeError("It holds one object, with no name. Leave out ", Argument("name"), ".")
    fitting = [path for path in paths if name is None or f"${name}$" in f"${path}$"]
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise KnnframeError(f"It holds no table called {name!r}. {suggestion(name, paths)}")
    raise KnnframeError(
        f"It holds {listed(fitting, 20)}. Choose one, as in ", Argument("name", fitting[0]), "."
    )


def _frame(value: _RValue, name: str) -> pl.DataFrame:
    is_table = "data.frame" in value.classes or len(_dimensions(value)) > 1
    columns = list(_columns(value, "" if is_table else name))
    dimnames = value.attribute("dimnames")
    labels = next(dimnames.items())[1] if dimnames else value.attribute("row.names")
    labels = labels if is_table or dimnames else value.attribute("names")
    if labels and labels.kind in _VECTORS:
        row_names = _series(labels, ROW_NAMES)
        counting = pl.int_range(1, len(row_names) + 1, eager=True).cast(row_names.dtype)
        # R stores the row names 1 to n as NA and n.
        is_compact = row_names.dtype.is_integer() and row_names.has_nulls()
        is_automatic = is_compact or row_names.equals(counting)
        if not is_automatic:
            columns.insert(0, (ROW_NAMES, row_names))
    names = made_distinct([heading for heading, _ in columns])
    return pl.DataFrame({new: series for new, (_, series) in zip(names, columns, strict=True)})


def _dimensions(value: _RValue) -> list[int]:
    found = value.attribute("dim")
    return [int(size) for size in found.parsed.value] if found else []


def _columns(value: _RValue, name: str) -> Iterator[tuple[str, pl.Series]]:
    """The columns that a value makes. Those of a table within a table are `outer.inner`."""
    prefix, dimensions = f"{name}." if name else "", _dimensions(value)
    if "data.frame" in value.classes:
        for heading, column in value.items():
            yield from _columns(column, prefix + heading)
    elif len(dimensions) > 2:
        raise KnnframeError(
            f"It holds an array of {len(dimensions)} dimensions. In R, make that a table with "
            "as.data.frame.table()."
        )
    elif len(dimensions) == 2 and (dimensions[1] != 1 or not name):
        (height, width), whole = dimensions, _series(value, name)
        if height * width != len(whole):
            raise ValueError("the matrix does not fit its dimensions")
        dimnames = value.attribute("dimnames")
        headings = list(dimnames.items())[1][1].texts() if dimnames else []
        for position in range(width):
            heading = (headings and headings[position]) or f"{'' if name else 'V'}{position + 1}"
            yield prefix + heading, whole.slice(position * height, height)
    else:
        yield name, _series(value, name)


def _series(value: _RValue, name: str) -> pl.Series:
    if value.kind not in _VECTORS:
        raise KnnframeError(
            f"Its column {name!r} holds lists or other objects, not plain values. In R, drop or "
            "unnest that column."
        )
    stored, classes = value.parsed.value, value.classes
    if "integer64" in classes:
        return pl.Series(np.asarray(stored).view(np.int64)).replace(np.iinfo(np.int64).min, None)
    # An S4 class names its package, and keeps part of its value in slots.
    is_s4 = (named := value.attribute("class")) and named.attribute("package")
    if (is_s4 and classes != ["Duration"]) or "bit" in classes:
        raise KnnframeError(
            f"Its column {name!r} has the class {classes[0]!r}, which only R can decode. In R, "
            "convert it first, with as.numeric() or as.character()."
        )
    values = _values(value)
    # haven keeps SPSS's codes for a missing value beside the data.
    if codes := value.attribute("na_values"):
        values = values.set(values.is_in(_values(codes).cast(values.dtype).implode()), None)
    if codes := value.attribute("na_range"):
        values = values.set(values.is_between(*_values(codes)), None)
    if "factor" in classes:
        levels = pl.Series(value.texts_of("levels"), dtype=pl.String)
        return levels.gather(values - 1).cast(
            pl.Enum(levels.drop_nulls().unique(maintain_order=True))
        )
    if "Date" in classes:
        return values.floor().cast(pl.Int32, strict=False).cast(pl.Date)
    if "POSIXct" in classes:
        return _in_zone(_microseconds(values), next(iter(value.texts_of("tzone")), None), name)
    if "difftime" in classes:
        seconds = values.cast(pl.Float64) * _SECONDS[str(value.texts_of("units")[0])]
        return _microseconds(seconds).cast(pl.Duration("us"))
    return values.cast(pl.Int64) if value.kind == "INT" else values


def _values(value: _RValue) -> pl.Series:
    """A vector as it is stored, whatever its class."""
    if value.kind == "STR":
        return pl.Series(value.texts(), dtype=pl.String)
    stored = value.parsed.value
    values = pl.Series(np.ma.getdata(stored)).set(pl.Series(np.ma.getmaskarray(stored)), None)
    return values.fill_nan(None) if value.kind == "REAL" else values


def _in_zone(microseconds: pl.Series, zone: str | None, name: str) -> pl.Series:
    if not zone:
        warn(
            f"Column {name!r} is in its writer's local time zone, which the file does not name, "
            "so it is shown in UTC. For the writer's clock times, use .dt.convert_time_zone()."
        )
    try:
        return microseconds.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone or "UTC")
    except pl.exceptions.ComputeError:
        raise KnnframeError(
            f"Its column {name!r} has the time zone {zone!r}, which is not a standard name. In R, "
            'set one, as in attr(x, "tzone") <- "America/Los_Angeles".'
        ) from None


def _microseconds(seconds: pl.Series) -> pl.Series:
    return (seconds.cast(pl.Float64) * 1e6).round().cast(pl.Int64, strict=False)
