"""`knnframe predict`: a file's rows as they were written, with predictions in front."""

import os
import sys
from argparse import Namespace
from contextlib import nullcontext

import polars as pl
import polars.selectors as cs

from knnframe.cli.options import DEFAULT_SEED, reading_settings
from knnframe.core.errors import (
    KnnframeError,
    collected_warnings,
    first_line,
    listed,
    warn,
    warn_once,
)
from knnframe.core.files import as_path, written_atomically
from knnframe.core.frames import frame_of, kind, require_columns, unnamed
from knnframe.rcompat.stream import set_seed
from knnframe.reading.cells import NUMBER
from knnframe.reading.read_data import read_file
from knnframe.reading.reading_options import ReadingOptions
from knnframe.saving.model_file import load
from knnframe.workflows.fitted import FittedWorkflow
from knnframe.workflows.lazy import in_batches


def score_file(options: Namespace) -> None:
    """Write the scored rows to the output file, or as CSV to standard output."""
    output = None if options.output is None else as_path(options.output)
    suffix = ".csv" if output is None else output.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise KnnframeError(f"--output must end in .csv or .parquet, but is {options.output!r}.")
    fitted = load(options.model)
    if options.level is not None and fitted.intervals is None:
        raise KnnframeError(
            "--level needs a regression with intervals, as knnframe tune --save writes. "
            "This model has none, so leave it out."
        )
    set_seed(DEFAULT_SEED)  # R's engines break ties at random
    try:
        scored = _scored(fitted, options, for_csv=suffix == ".csv")
        with (
            nullcontext(sys.stdout.buffer) if output is None else written_atomically(output) as file
        ):
            (scored.sink_csv if suffix == ".csv" else scored.sink_parquet)(file)
    except (pl.exceptions.PolarsError, OSError) as error:
        if "Broken pipe" in str(error):  # Polars keeps neither the error's class nor its number
            raise BrokenPipeError from None
        raise KnnframeError(f"Cannot score {options.data!r}: {first_line(error)}") from None


def _scored(fitted: FittedWorkflow, options: Namespace, for_csv: bool) -> pl.LazyFrame:
    """Parquet is read batch by batch. Any other file is read whole, as its layout needs."""
    types = {name: fitted.recipe.input_types[name] for name in fitted.recipe.required}
    advice: list[str] = []

    def score(rows: pl.DataFrame, written: pl.DataFrame) -> pl.DataFrame:
        require_columns(rows.columns, types, "the file")
        typed = frame_of(_like(rows.get_column(name), dtype) for name, dtype in types.items())
        with collected_warnings() as warnings:
            added = fitted.augment(typed).drop(cs.by_name(*types, ".event", require_all=False))
            if options.level is not None:
                added = added.hstack(fitted.predict(typed, "pred_int", level=options.level))
        if not advice:  # later batches would say the same, with other figures
            advice.extend(warnings)
            warn_once(advice)
        if taken := [name for name in added.columns if name in written.columns]:
            raise KnnframeError(f"The file already has {listed(taken)}. Delete or rename those.")
        return frame_of(map(_for_csv, [*added, *written])) if for_csv else added.hstack(written)

    path = as_path(options.data)
    if path.suffix.lower() == ".parquet" and os.path.isfile(path):
        return in_batches(pl.scan_parquet(path, glob=False), lambda rows: score(rows, rows))
    settings = ReadingOptions(**reading_settings(options), types=types)
    rows, written = read_file(options.data, settings)
    return score(rows, frame_of(map(_blank_as_null, written))).lazy()


def _like(series: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Parquet and R's files may hold as whole numbers the codes that a model knows as text."""
    is_code = kind(dtype) == "nominal" and series.dtype.is_integer()
    return series.cast(pl.String) if is_code else series


def _blank_as_null(cells: pl.Series) -> pl.Series:
    is_text = cells.dtype == pl.String
    return unnamed(cells).replace("", None).alias(cells.name) if is_text else cells


def _for_csv(series: pl.Series) -> pl.Series:
    if series.dtype.is_nested() or series.dtype in (pl.Duration, pl.Binary):
        raise KnnframeError(
            f"CSV cannot hold {series.name!r}, of type {series.dtype}. Pass --output a.parquet."
        )
    name = _kept_as_text(pl.Series(series.name, [series.name])).item() or ""
    return (_kept_as_text(series) if kind(series.dtype) == "nominal" else series).alias(name)


def _kept_as_text(cells: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula gains an apostrophe."""
    text = unnamed(cells).cast(pl.String).replace("", None)  # which Polars would put in quotes
    is_formula = text.str.contains("^[-=+@]") & ~text.str.contains(f"^{NUMBER.pattern}$")
    if is_formula.any():
        warn(
            f"In {cells.name!r}, text that starts with =, +, - or @ gained a leading apostrophe, "
            "so that a spreadsheet does not take it for a formula. Parquet output has none."
        )
    return ("'" + text).zip_with(is_formula.fill_null(False), text)
