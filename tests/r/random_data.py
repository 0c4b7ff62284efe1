"""Small random data sets for whole scripts."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

import knnframe as kf

CLASS_NAMES = (["yes", "no", "maybe", "never"], ["b", "B", "a", "C"], ["x 1", "x-2", "3x", "_z"])
LEVEL_NAMES = (["red", "Green", "blue"], ["a b", "1x", "if"], ["u", "w", "v"])


@dataclass(frozen=True)
class Table:
    """A frame and what a script may do with it. `classes` is 0 for regression."""

    frame: pl.DataFrame
    outcome: str
    classes: int
    numbers: list[str]
    texts: list[str]
    # Complete columns whose extremes are in every fold, so R's Gower ranges ignore the batch.
    coarse: tuple[str, ...] = ()
    has_days: bool = False  # the rows are in the order of a column "day"


def draw_table(rng, classes):
    table = _bundled(rng, classes) if rng.random() < 0.35 else _synthetic(rng, classes)
    site = pl.Series("site", [f"s{number}" for number in rng.integers(9, size=len(table.frame))])
    table.frame.insert_column(0, site)
    return table


def in_time_order(rng, table):
    """The rows shuffled, and then dated over eight months that cross a new year. Days repeat."""
    size = len(table.frame)
    days = np.datetime64("2019-10-01") + np.sort(rng.integers(245, size=size))
    frame = table.frame[rng.permutation(size)].with_columns(day=days)
    return replace(table, frame=frame, has_days=True)


def _bundled(rng, classes):
    flowers = ["Sepal.Length", "Sepal.Width", "Petal.Length", "Petal.Width"]
    birds = ["bill_len", "bill_dep", "flipper_len", "year"]
    choices = {
        0: [("iris", flowers[0], flowers[1:], ["Species"]),
            ("penguins", "body_mass", birds, ["island", "sex"])],
        2: [("kelp", "status", ["temp_anomaly", "nitrate"], ["set"]),
            ("penguins", "sex", birds[:2], ["island"])],
        3: [("iris", "Species", flowers[: rng.choice([2, 4])], []),
            ("penguins", "species", birds, ["sex"])],
    }  # fmt: skip
    classes = min(classes, 3)
    name, outcome, numbers, texts = choices[classes][rng.integers(2)]
    frame = getattr(kf.datasets, name)().drop_nulls(outcome)
    rows = np.sort(rng.choice(len(frame), rng.integers(90, 150), replace=False))
    texts = texts if rng.random() < 0.6 else []
    return Table(frame[rows].select(*numbers, *texts, outcome), outcome, classes, numbers, texts)


def _synthetic(rng, classes):
    size = rng.integers(70, 130)
    digits = rng.choice([0, 1, 15])  # no digits means heavy ties
    a, noise = rng.normal(size=(2, size))
    numbers = {
        "a": (5 + 1.5 * a).round(digits),
        "b": (1 + rng.exponential(2, size)).round(digits),
        "c": (20 * a + 8 * noise).round(digits),
        "i": rng.integers(3, size=size),
    }
    # The first level leads by so much that a fold has no tied modes, which R settles privately.
    shares = {"g": [0.62, 0.19, 0.19], "h": [0.72, 0.28]}
    texts = {
        name: rng.choice(LEVEL_NAMES[rng.integers(3)][: len(shares[name])], size, p=shares[name])
        for name in list(shares)[: rng.integers(3)]
    }
    outcome = a + 0.4 * numbers["i"] + 1.3 * rng.normal(size=size)
    if classes:
        cuts = np.quantile(outcome, np.linspace(0, 1, classes + 1)[1:-1] ** rng.uniform(0.7, 1.3))
        outcome = np.array(CLASS_NAMES[rng.integers(3)])[np.digitize(outcome, cuts)]
    else:
        outcome = (30 + 4 * outcome).round(max(digits, 1))
    extra = {"rare": (np.arange(size) % 30 == 0).astype(int)} if rng.random() < 0.2 else {}
    frame = pl.DataFrame({**numbers, **extra, **texts, "y": outcome})
    if rng.random() < 0.45:
        for name in ["b", "c", *texts][: rng.integers(1, 5)]:
            gaps = np.sort(rng.choice(size, size // 8, replace=False))
            frame = frame.with_columns(frame[name].scatter(gaps, None))
    return Table(frame, "y", classes, [*numbers, *extra], list(texts), ("i",))
