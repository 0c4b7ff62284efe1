"""Twenty real tables, from R's modeldata and ggplot2, each with the outcome `y`.

R exports them on first use, to the folder that KNNFRAME_TABLES names or else to a temporary one.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

_MOST_ROWS = 3000


@dataclass(frozen=True)
class Source:
    """Where a table is in R, and how to make a prediction task of it."""

    data_set: str
    outcome: str
    left_out: tuple[str, ...] = ()  # names of rows, and columns that give the outcome away
    is_logged: bool = False
    package: str = "modeldata"


CLASSIFICATION = {
    "alzheimer": Source("ad_data", "Class"),
    "attrition": Source("attrition", "Attrition"),
    "cells": Source("cells", "class", ("case",)),
    "churn": Source("mlc_churn", "churn"),
    "credit": Source("credit_data", "Status"),
    "hpc": Source("hpc_data", "class"),
    "lending": Source("lending_club", "Class"),
    "penguins": Source("penguins", "sex"),
    "scat": Source("scat", "Species", ("Month", "Year")),
    "taxi": Source("taxi", "tip"),
    "telco": Source("wa_churn", "churn"),
}
REGRESSION = {
    "ames": Source("ames", "Sale_Price", is_logged=True),
    "biomass": Source("biomass", "HHV", ("sample", "dataset")),
    "concrete": Source("concrete", "compressive_strength"),
    "deliveries": Source("deliveries", "time_to_delivery"),
    "diamonds": Source("diamonds", "price", is_logged=True, package="ggplot2"),
    "hotel": Source("hotel_rates", "avg_price_per_room"),
    "meats": Source("meats", "fat", ("water", "protein")),
    "sacramento": Source("Sacramento", "price", is_logged=True),
    "salary": Source("stackoverflow", "Salary", ("Remote",)),
}
SOURCES = dict(sorted((CLASSIFICATION | REGRESSION).items()))


def table(name: str) -> pl.DataFrame:
    """One table. Its `y` is text in a classification and Float64 in a regression."""
    source = SOURCES[name]
    rows = pl.read_csv(_exported(name), infer_schema_length=None).drop(source.left_out)
    y = pl.col("y").cast(pl.Float64 if name in REGRESSION else pl.String)
    return rows.with_columns(y.log10() if source.is_logged else y)


def tables() -> Iterator[tuple[str, pl.DataFrame]]:
    """Every table with its name, in alphabetical order."""
    return ((name, table(name)) for name in SOURCES)


def _exported(name: str) -> Path:
    folder = Path(os.environ.get("KNNFRAME_TABLES", Path(tempfile.gettempdir(), "knnframe-tables")))
    path = folder / f"{name}.csv"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        wanted = [f"{n}:{s.package}:{s.data_set}:{s.outcome}" for n, s in SOURCES.items()]
        # Files are moved in when whole, so an interrupted export leaves no short table behind.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            script = Path(__file__).with_suffix(".R")
            subprocess.run(["Rscript", script, scratch, str(_MOST_ROWS), *wanted], check=True)
            for written in Path(scratch).iterdir():
                written.replace(folder / written.name)
    return path
