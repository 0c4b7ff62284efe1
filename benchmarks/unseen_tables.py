"""Twenty more tables, mostly small, that played no part in designing the learned distance.

They come from R's MASS and kknn, and from scikit-learn. Each has the outcome `y`.
"""

import io
import subprocess
from collections.abc import Iterator

import polars as pl
from sklearn import datasets

# The R expression, the outcome, and columns that name rows or give the outcome away.
_FROM_R = {
    "biopsy": ("MASS::biopsy", "class", ["ID"]),
    "birthwt": ("MASS::birthwt", "bwt", ["low"]),
    "boston": ("MASS::Boston", "medv", []),
    "cars93": ("MASS::Cars93", "Price", ["Min.Price", "Max.Price", "Model", "Make"]),
    "cpus": ("MASS::cpus", "perf", ["name", "estperf"]),
    "crabs": ("MASS::crabs", "sex", ["index"]),
    "fgl": ("MASS::fgl", "type", []),
    "ionosphere": ("get(data(ionosphere, package = 'kknn'))", "class", []),
    "mcycle": ("MASS::mcycle", "accel", []),
    "melanoma": ("transform(MASS::Melanoma, status = letters[status])", "status", ["time"]),
    "miete": ("get(data(miete, package = 'kknn'))", "nm", ["nmqm", "nmkat"]),
    "pima": ("rbind(MASS::Pima.tr, MASS::Pima.te)", "type", []),
    "quine": ("MASS::quine", "Days", []),
    "survey": ("MASS::survey", "Sex", []),
    "uscrime": ("MASS::UScrime", "y", []),
}
_FROM_SCIKIT_LEARN = {
    "breast_cancer": (datasets.load_breast_cancer, pl.String),
    "diabetes": (datasets.load_diabetes, pl.Float64),
    "digits": (datasets.load_digits, pl.String),
    "iris": (datasets.load_iris, pl.String),
    "wine": (datasets.load_wine, pl.String),
}


def frame_from_r(expression: str) -> pl.DataFrame:
    """The data frame that an R expression gives."""
    code = f"write.csv({expression}, na = '', row.names = FALSE)"
    text = subprocess.run(["Rscript", "-e", code], check=True, capture_output=True).stdout
    return pl.read_csv(io.BytesIO(text), infer_schema_length=None)


def unseen_tables() -> Iterator[tuple[str, pl.DataFrame]]:
    """Every table with its name. `y` is text in a classification and Float64 in a regression."""
    for name, (expression, outcome, left_out) in _FROM_R.items():
        rows = frame_from_r(expression).drop(left_out).rename({outcome: "y"}).drop_nulls("y")
        yield name, rows.cast({"y": pl.Float64}) if rows["y"].dtype.is_numeric() else rows
    for name, (load, outcome_type) in _FROM_SCIKIT_LEARN.items():
        x, y = load(return_X_y=True)
        yield name, pl.DataFrame(x).with_columns(y=pl.Series(y).cast(outcome_type))
