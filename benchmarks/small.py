"""Work whose cost is overhead or arithmetic, not search: small fits, single rows, metrics."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from sklearn import metrics as theirs
from sklearn.neighbors import KNeighborsClassifier

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, against_fastest, race


def _fit_and_predict(name: str, table: pl.DataFrame, fits_too: bool) -> Iterator[Result]:
    """Both contenders get the same Polars frames."""
    split = kf.initial_split(table, seed=1)
    training, new = split.training(), split.testing().drop("y")
    x, y, spec, row = training.drop("y"), training["y"], kf.knn_spec(5), new.head(1)
    if fits_too:
        times, answers = race(
            {
                "knnframe": lambda: spec.fit("y ~ .", training).predict(new),
                "scikit-learn": lambda: KNeighborsClassifier(5).fit(x, y).predict(new),
            }
        )
        same = answers["knnframe"].to_series().to_numpy() == answers["scikit-learn"]
        assert same.mean() > 0.95, "more differences than tied distances explain"
        yield against_fastest(f"fit and predict, {name}", times)
    ours, peer = spec.fit("y ~ .", training), KNeighborsClassifier(5).fit(x, y)
    times, answers = race(
        {"knnframe": lambda: ours.predict(row), "scikit-learn": lambda: peer.predict(row)}
    )
    assert answers["knnframe"].item() == answers["scikit-learn"][0]
    yield against_fastest(f"predict one row, {name}", times)


def course_sized() -> Iterator[Result]:
    """course-sized fits, and one row at a time"""
    penguins = kf.datasets.penguins().drop_nulls().select("bill_len", "bill_dep", y="sex")
    yield from _fit_and_predict("penguins", penguins, True)
    yield from _fit_and_predict("iris", kf.datasets.iris().rename({"Species": "y"}), True)
    for rows, columns in ((2_000, 10), (100_000, 3), (100_000, 16)):
        table = data.frame(*data.labelled("Gaussian", rows, columns))
        yield from _fit_and_predict(f"{rows:,} x {columns}", table, rows < 10_000)


def metrics() -> Iterator[Result]:
    """metrics on 1,000,000 rows, whole and in 1,000 groups"""
    rng, rows = np.random.default_rng(0), 1_000_000
    chance, amount = rng.random(rows), rng.normal(size=rows)
    truth, guess = (rng.random(rows) < chance).astype(int), (chance > 0.5).astype(int)
    near, group = amount + rng.normal(size=rows), rng.integers(0, 1000, rows)
    table = pl.DataFrame(
        {
            "y": truth,
            ".pred_class": guess,
            ".pred_1": chance,
            "v": amount,
            ".pred": near,
            "g": group,
        }
    )

    def in_groups(score, *arrays):
        parts = np.split(group.argsort(kind="stable"), np.cumsum(np.bincount(group))[:-1])
        return [score(*(array[part] for array in arrays)) for part in parts]

    for metric, columns, peer, arrays in (
        (kf.accuracy, ("y", ".pred_class"), theirs.accuracy_score, (truth, guess)),
        (kf.f_meas, ("y", ".pred_class"), theirs.f1_score, (truth, guess)),
        (kf.mcc, ("y", ".pred_class"), theirs.matthews_corrcoef, (truth, guess)),
        (kf.roc_auc, ("y", ".pred_1"), theirs.roc_auc_score, (truth, chance)),
        (kf.average_precision, ("y", ".pred_1"), theirs.average_precision_score, (truth, chance)),
        (kf.brier_class, ("y", ".pred_1"), theirs.brier_score_loss, (truth, chance)),
        (kf.mn_log_loss, ("y", ".pred_1"), theirs.log_loss, (truth, chance)),
        (kf.rmse, ("v", ".pred"), theirs.root_mean_squared_error, (amount, near)),
        (kf.mae, ("v", ".pred"), theirs.mean_absolute_error, (amount, near)),
        (kf.rsq_trad, ("v", ".pred"), theirs.r2_score, (amount, near)),
    ):
        for by, score in ((None, peer), ("g", partial(in_groups, peer))):
            ours = partial(metric, table, *columns, by=by)
            times, values = race({"knnframe": ours, "scikit-learn": partial(score, *arrays)})
            np.testing.assert_allclose(values["knnframe"][".estimate"], values["scikit-learn"])
            yield against_fastest(metric.name + (" in groups" if by else ""), times, 2)
