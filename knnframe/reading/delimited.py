"""Delimited text: from bytes to rows of cells, and Polars's faster route for a regular file."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from knnframe.core.errors import Argument, KnnframeError
from knnframe.reading.table_layout import Row

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE = re.compile(r".*\n|.+")
_SNIFFED_LINES = 50
_SNIFFED_CHARACTERS = 200_000


def decode(content: bytes, encoding: str | None) -> str:
    """The text, with one kind of line end and one way to write each accent."""
    if encoding is None:
        from charset_normalizer import from_bytes

        # Judged as prose, a table's UTF-8 can lose to mojibake. With one character to judge, the
        # first encoding that decodes the whole file wins.
        match = from_bytes(
            content,
            cp_isolation=_ENCODINGS,
            steps=1,
            chunk_size=1,
            threshold=10,
            preemptive_behaviour=False,
        ).best()
        text = "" if match is None else str(match)
        opening_line = text[:_SNIFFED_CHARACTERS].partition("\n")[0]
        if match is None or "\0" in opening_line:
            raise KnnframeError(
                "It is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV, or name its "
                "encoding, as in ",
                Argument("encoding", "shift_jis"),
                " or ",
                Argument("encoding", "utf-16-le"),
                ".",
            )
    else:
        try:
            text = content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise KnnframeError(
                Argument("encoding"), f" {encoding!r} does not fit: {error}."
            ) from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


@dataclass(frozen=True)
class Delimited:
    """Decoded text, and how its lines divide into cells."""

    text: str
    skip: int
    separator: str
    escape: str | None
    padded: bool  # a space follows every separator, and belongs to no cell

    @classmethod
    def of(cls, text: str, skip: int, separator: str | None, candidates: str) -> "Delimited":
        """Find the dialect from the first lines after `skip`."""
        from clevercsv import Detector

        lines = [line[0] for line in islice(_LINE.finditer(text), skip, skip + _SNIFFED_LINES)]
        sample = "".join(lines)[:_SNIFFED_CHARACTERS].replace("\0", "")
        dialect = Detector().detect(sample, delimiters=list(separator or candidates))
        if dialect is None and separator is None:
            raise KnnframeError(
                "Its separator is unclear. Name it, as in ", Argument("separator", ";"), "."
            )
        separator = separator or (dialect and dialect.delimiter) or ","
        escape = "\\" if dialect and dialect.escapechar == "\\" else None
        unquoted = re.sub(r'"[^"]*"', '"', sample)
        followers = set(re.findall(f"{re.escape(separator)}(?=(.))", unquoted))
        padded = separator == " " or followers - {separator, '"'} == {" "}
        return cls(text, skip, separator, escape, padded)

    def rows(self) -> Iterator[Row]:
        """Each row that is not blank."""
        reader = csv.reader(
            (line[0] for line in islice(_LINE.finditer(self.text), self.skip, None)),
            delimiter=self.separator,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=True,
        )
        line = self.skip + 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield Row(line, cells)
                line = self.skip + reader.line_num + 1
        except csv.Error as error:
            raise KnnframeError(
                f"Line {line:,} has a quotation mark that is not closed at the end of its cell "
                f"({error}). Mend that line, or pass ",
                Argument("separator"),
                f" if it is not {self.separator!r}.",
            ) from None

    def read_regular(
        self, line: int, schema: dict[str, pl.DataType], missing: Sequence[str]
    ) -> pl.DataFrame | None:
        """The rows from `line` on, if each is complete and fits `schema`; otherwise None."""
        if self.padded or self.escape:
            return None
        start = next(islice(_LINE.finditer(self.text), line - 1, None)).start()
        body = self.text[start:].rstrip("\n").encode()
        has_quotes = b'"' in body
        if has_quotes and body.count(b'"') % 2:
            return None
        try:
            frame = pl.read_csv(
                body,
                has_header=False,
                separator=self.separator,
                schema=schema,
                null_values=list(missing),
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        # Polars pads short and blank rows silently, and a stray quote can join two lines.
        expected = {"\n": frame.height - 1} if has_quotes else {}
        if frame.to_series(-1).has_nulls():
            expected[self.separator] = frame.height * (frame.width - 1)
        for character, count in expected.items():
            quoted = _count_in_cells(frame, character) if has_quotes else 0
            if body.count(character.encode()) - quoted != count:
                return None
        may_be_blank = frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        return None if may_be_blank else frame.fill_nan(None)


def _count_in_cells(frame: pl.DataFrame, character: str) -> int:
    text = (series for series in frame if series.dtype == pl.String)
    return sum(int(series.str.count_matches(character, literal=True).sum()) for series in text)
