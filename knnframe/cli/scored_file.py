"""`knnframe predict`: a file's rows as they were written, with predictions in front."""

import os
import sys
from argparse import Namespace
from typing import BinaryIO

import polars as pl

from knnframe.cli.options import DEFAULT_SEED, reading_settings
from knnframe.core.errors import KnnframeError, collected_warnings, first_line, listed, warn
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
    if output is not None and output.suffix.lower() not in (".csv", ".parquet"):
        raise KnnframeError(f"--output must end in .csv or .parquet, but is {options.output!r}.")
    fitted = load(options.model)
    if options.level is not None and fitted.intervals is None:
        raise KnnframeError(
            "--level needs a regression with intervals, as knnframe tune --save writes. "
            "This model has none, so leave it out."
        )
    set_seed(DEFAULT_SEED)  # R's engines break ties at random
    try:
        scored = _scored(fitted, options)
        if output is None:
            return _write_csv(scored, sys.stdout.buffer)
        with written_atomically(output) as file:
            if output.suffix.lower() == ".csv":
                _write_csv(scored, file)
            else:
                scored.sink_parquet(file)
    except pl.exceptions.PolarsError as error:
        raise KnnframeError(f"Cannot score {options.data!r}: {first_line(error)}") from None


def _scored(fitted: FittedWorkflow, options: Namespace) -> pl.LazyFrame:
    """Parquet is read batch by batch. Any other file is read whole, as its layout needs."""
    types = {name: fitted.recipe.input_types[name] for name in fitted.recipe.required}
    advice: list[str] = []

    def score(rows: pl.DataFrame, written: pl.DataFrame) -> pl.DataFrame:
        require_columns(rows.columns, types, "the file")
        typed = frame_of(_like(rows.get_column(name), dtype) for name, dtype in types.items())
        with collected_warnings() as warnings:
            added = [
                series for series in fitted.augment(typed) if series.name not in (*types, ".event")
            ]
            if options.level is not None:
                added.extend(fitted.predict(typed, "pred_int", level=options.level))
        if not advice:  # later batches would say the same, with other figures
            advice.extend(warnings)
            for note in advice:
                warn(note)
        if taken := [series.name for series in added if series.name in written.columns]:
            raise KnnframeError(f"The file already has {listed(taken)}. Delete or rename those.")
        return frame_of([*added, *written])

    path = as_path(options.data)
    if path.suffix.lower() == ".parquet" and os.path.isfile(path):
        return in_batches(pl.scan_parquet(path, glob=False), lambda rows: score(rows, rows))
    return score(
        *read_file(options.data, ReadingOptions(**reading_settings(options), types=types))
    ).lazy()


def _like(series: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Parquet and R's files may hold as whole numbers the codes that a model knows as text."""
    is_code = kind(dtype) == "nominal" and series.dtype.is_integer()
    return series.cast(pl.String) if is_code else series


def _write_csv(scored: pl.LazyFrame, file: BinaryIO) -> None:
    schema = scored.collect_schema()
    if nested := [name for name, dtype in schema.items() if dtype.is_nested()]:
        raise KnnframeError(f"CSV cannot hold {listed(nested)}. Pass --output scored.parquet.")
    header = _as_csv_text(pl.Series("the header", schema.names()))
    file.write(
        pl.DataFrame([header.to_list()], orient="row").write_csv(include_header=False).encode()
    )
    for batch in scored.collect_batches():
        file.write(frame_of(map(_as_csv_text, batch)).write_csv(include_header=False).encode())
    file.flush()


def _as_csv_text(series: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula gains an apostrophe."""
    if kind(series.dtype) != "nominal":
        return series
    text = unnamed(series).cast(pl.String).replace("", None)  # which Polars would put in quotes
    is_formula = text.str.contains("^[-=+@]") & ~text.str.contains(f"^{NUMBER.pattern}$")
    if is_formula.any():
        warn(
            f"Cells of {series.name!r} that start with =, +, - or @ gained a leading apostrophe, "
            "so that a spreadsheet keeps them as text. Parquet output has none."
        )
    return ("'" + text).zip_with(is_formula.fill_null(False), text).alias(series.name)
