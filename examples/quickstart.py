"""The README's example: tune K by cross-validation, then test the best model once.

Run: python examples/quickstart.py [folder for the chart]
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import polars as pl

import knnframe as kf

pl.Config.set_ascii_tables(True)  # Windows cannot redirect the usual borders to a file

penguins = kf.datasets.penguins().drop_nulls()

kf.set_seed(123)  # the same rows as R's set.seed(123)
split = kf.initial_split(penguins, strata="sex")
folds = kf.vfold_cv(split.training(), v=10, strata="sex")
rec = kf.recipe("sex ~ bill_len + bill_dep", split.training())
wf = kf.workflow(rec.step_normalize(kf.all_numeric_predictors()), kf.knn_spec(kf.tune()))

res = wf.tune_grid(folds, grid={"neighbors": range(1, 41)}, metrics=kf.accuracy)
print("Cross-validation, for the best values of K", res.show_best(), sep="\n")

final = wf.finalize_workflow(res.select_best()).last_fit(split)
best = res.select_best()["neighbors"].item()
print(f"\nThe test rows, with the best K, {best}", final.collect_metrics(), sep="\n")
print(final.collect_predictions().pipe(kf.conf_mat, truth="sex"))

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "output")
folder.mkdir(parents=True, exist_ok=True)
res.autoplot().save(folder / "accuracy_by_k.html")
if find_spec("vl_convert"):  # the `export` extra
    res.autoplot().save(folder / "accuracy_by_k.png", scale_factor=2)
print(f"\nThe chart of accuracy against K is in {folder / 'accuracy_by_k.html'}")
