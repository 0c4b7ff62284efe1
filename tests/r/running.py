"""Running a script in knnframe, and comparing it with R's run. script_support.R is its twin."""

import math
from pathlib import Path

import polars as pl

import knnframe as kf
from knnframe.core.errors import collected_warnings

ROOT = Path(__file__).parents[2]
TOLERANCE = 1e-9


def read(path, classes=None):
    """A CSV file. `classes` names the outcome, which only R needs to turn into a factor."""
    return pl.read_csv((ROOT / path).read_bytes(), null_values="NA", infer_schema_length=None)


def with_levels(data, name, levels):
    return data.cast({name: pl.Enum(levels)})


def with_dates(data, name):
    return data.with_columns(data[name].str.to_date())


def select_columns(data, names):
    return data.select(names)


def each_candidate(workflow, folds, grid, metrics=None):
    """Each row of the grid's scores. Here one run gives them all; R runs once for each row."""
    scores = workflow.tune_grid(folds, grid, metrics).collect_metrics()
    rows = (scores.filter(**row) for row in grid.iter_rows(named=True))
    return pl.concat(rows).drop(*grid.columns, ".config")


HELPERS = {f.__name__: f for f in (read, with_levels, with_dates, select_columns, each_candidate)}


def run_script(script):
    """What a script yielded, and why it stopped if it did."""
    records = {}
    try:
        with collected_warnings():
            for name, value in script():
                records[name] = _as_table(value).to_dict(as_series=False)
    except kf.KnnframeError as error:
        return {"records": records, "error": str(error)}
    return {"records": records, "error": None}


def _as_table(value):
    def rows(**parts):
        return pl.DataFrame({name: " ".join(map(str, part)) for name, part in parts.items()})

    if isinstance(value, kf.Resamples):
        return pl.concat(pl.DataFrame(split.ids).hstack(_as_table(split)) for split in value)
    if isinstance(value, kf.ValidationSplit):
        return rows(training=value.training_rows, validation=value.validation_rows)
    if isinstance(value, kf.Split):
        return rows(training=value.training_rows, testing=value.testing_rows)
    return value if isinstance(value, pl.DataFrame) else pl.DataFrame({"value": value})


def differences(ours, theirs):
    """A line for each result that both runs reached and that differs."""
    found = (
        (name, _difference(table, theirs["records"][name]))
        for name, table in ours["records"].items()
        if name in theirs["records"]
    )
    return [f"{name}: {difference}" for name, difference in found if difference]


def _difference(ours, theirs):
    if ".row" in theirs:
        # R saves classes or probabilities only if a metric needs them; knnframe saves both.
        saved = {_prediction_type(name) for name in theirs}
        ours = {name: values for name, values in ours.items() if _prediction_type(name) in saved}
    if list(ours) != list(theirs):
        return f"the columns are {list(ours)}, but {list(theirs)} in R"
    for name, values in ours.items():
        if len(values) != len(theirs[name]):
            return f"{len(values)} rows, but {len(theirs[name])} in R"
        pairs = enumerate(zip(values, theirs[name], strict=True))
        if wrong := [(row, a, b) for row, (a, b) in pairs if not _same(a, b)]:
            row, a, b = wrong[0]
            return f"{name} is {a!r} in row {row}, but {b!r} in R ({len(wrong)} of {len(values)})"
    return None


def _prediction_type(name):
    return "class" if name == ".pred_class" else "probability" if ".pred_" in name else None


def _same(a, b):
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return a == b
