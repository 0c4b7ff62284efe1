"""The other public functions, on small and large data. Where there is no peer, just the time."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from sklearn import ensemble, inspection, linear_model, metrics
from sklearn.neighbors import KNeighborsClassifier

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, against_fastest, race

Call = Callable[[], Any]


def _calls(rows: int, folder: Path) -> dict[str, Call | tuple[Call, str, Call]]:
    """Our call alone, or with a peer's name and call."""
    table = data.frame(*data.labelled("Gaussian", rows, 6))
    split, folds = kf.initial_split(table, seed=1), kf.vfold_cv(table, seed=1)
    training, new = split.training(), split.testing()
    x, y, new_x = training.drop("y"), training["y"], new.drop("y")
    workflow = kf.workflow("y ~ .", kf.knn_spec(10, mode="classification"))
    tunable = workflow.update_model(kf.knn_spec(kf.tune()))
    fitted, peer = workflow.fit(training), KNeighborsClassifier(10, n_jobs=-1).fit(x, y)
    scored, results = fitted.augment(new), tunable.tune_grid(folds, save_pred=True)
    rivals = kf.workflow_set("y ~ .", [workflow.spec, kf.logistic_reg(), kf.null_model()])
    csv, model, other = folder / "table.csv", folder / "model.knn", "scikit-learn"
    table.write_csv(csv)
    fitted.save(model)

    def fit_and_predict(spec: Any, formula: str = "y ~ .") -> Call:
        return lambda: spec.fit(formula, training).predict(new)

    def peer_fit(estimator: Any, x: Any = x, y: Any = y, new_x: Any = new_x) -> Call:
        return lambda: estimator.fit(x, y).predict(new_x)

    def command(*options: str) -> Call:
        words = [sys.executable, "-m", "knnframe", "tune", str(csv), "y ~ .", *options]
        return partial(subprocess.run, words, capture_output=True, check=True)

    final, curve = workflow.last_fit(split), results.autoplot()
    forest = ensemble.RandomForestClassifier(5, random_state=1)
    wary = workflow.add_tailor(kf.tailor().adjust_probability_threshold(0.2)).fit(training)
    return {
        "read_data": (partial(kf.read_data, csv), "Polars", partial(pl.read_csv, csv)),
        "kknn engine": (fit_and_predict(kf.nearest_neighbor()), other, peer_fit(peer)),
        "knn3 engine": (fit_and_predict(kf.knn_spec(10, engine="knn3")), other, peer_fit(peer)),
        "logistic_reg": (
            fit_and_predict(kf.logistic_reg()),
            other,
            peer_fit(linear_model.LogisticRegression(C=1e12)),
        ),
        "linear_reg": (
            fit_and_predict(kf.linear_reg(), "x0 ~ . - y"),
            other,
            peer_fit(linear_model.LinearRegression(), x.drop("x0"), x["x0"], new_x.drop("x0")),
        ),
        "explain": (partial(fitted.explain, new), other, partial(peer.kneighbors, new_x)),
        "importance": (
            partial(fitted.importance, new, times=2),
            other,
            partial(inspection.permutation_importance, peer, new_x, new["y"], n_repeats=2),
        ),
        "conf_mat": (
            partial(kf.conf_mat, scored, "y"),
            other,
            partial(metrics.confusion_matrix, scored["y"], scored[".pred_class"]),
        ),
        "roc_curve": (
            partial(kf.roc_curve, scored, "y"),
            other,
            partial(metrics.roc_curve, scored["y"], scored[".pred_1"]),
        ),
        "last_fit": partial(workflow.last_fit, split),
        "workflow_map": partial(rivals.workflow_map, folds),
        "collect_predictions": results.collect_predictions,
        "error_curve": partial(kf.error_curve, tunable, split),
        "bias_variance": partial(kf.bias_variance, tunable, split, [1, 10, 50], times=10),
        "autoplot": lambda: results.autoplot().to_dict(),
        "plot_classes": lambda: kf.plot_classes(table, "y ~ x0 + x1").to_dict(),
        "plot_boundary": lambda: fitted.plot_boundary(x="x0", y="x1").to_dict(),
        "plot_neighbors": lambda: fitted.plot_neighbors(new.head(1), x="x0", y="x1").to_dict(),
        "explore_k": lambda: kf.explore_k(tunable, split, x="x0", y="x1").to_dict(),
        "report": partial(results.report, folder / "report.html"),
        "save": partial(fitted.save, model),
        "load": partial(kf.load, model),
        "rand_forest": (fit_and_predict(kf.rand_forest(trees=5)), other, peer_fit(forest)),
        "as_sklearn": (peer_fit(kf.as_sklearn(workflow)), other, peer_fit(peer)),
        "threshold, lazily": (
            wary.predict(new.lazy()).collect,
            other,
            partial(peer.predict_proba, new_x),
        ),
        "probability surface": lambda: fitted.plot_boundary(type="prob").to_dict(),
        "restyle": lambda: kf.restyle(curve, title="K", x="K").to_dict(),
        "chart": lambda: kf.chart(scored).mark_point().encode(x="x0", y=".pred_1").to_dict(),
        "report with a last fit": partial(results.report, folder / "report.html", last_fit=final),
        "command": command(),
        "command, --time": command("--time", "x5"),
        "command, --distance learned": command("--distance", "learned"),
        "command, --report": command("--report", str(folder / "report.html")),
    }


def other_functions() -> Iterator[Result]:
    """every other kind of call, on 300 and 100,000 rows of 6 columns"""
    with tempfile.TemporaryDirectory() as folder:
        for rows in (300, 100_000):
            for name, call in _calls(rows, Path(folder)).items():
                work = f"{name}, {rows:,} rows"
                if callable(call):
                    yield Result(work, race({"knnframe": call})[0]["knnframe"])
                else:
                    ours, peer, theirs = call
                    yield against_fastest(work, race({"knnframe": ours, peer: theirs})[0])
