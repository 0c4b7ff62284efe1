"""Tune K by cross-validation, then score the best model once on the test rows.

Run: python examples/quickstart.py [folder for the chart]
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import polars as pl

import knnframe as kf

pl.Config.set_tbl_rows(40)
pl.Config.set_ascii_tables(True)  # Windows cannot redirect the usual borders to a file

penguins = kf.datasets.penguins().drop_nulls()

kf.set_seed(123)
split = kf.initial_split(penguins, prop=0.75, strata="sex")
folds = kf.vfold_cv(split.training(), v=10, strata="sex")
rec = kf.recipe("sex ~ bill_len + bill_dep", split.training()).step_normalize(
    kf.all_numeric_predictors()
)
wf = kf.workflow().add_recipe(rec).add_model(kf.knn_spec(neighbors=kf.tune()))

res = wf.tune_grid(
    folds, grid={"neighbors": range(1, 21)}, metrics=kf.metric_set(kf.accuracy, kf.f_meas)
)
print("Cross-validation, for each K", res.collect_metrics(), sep="\n")

best = res.select_best(metric="accuracy")
final = wf.finalize_workflow(best).last_fit(split)
print(
    f"\nThe test rows, with the best K, {best['neighbors'][0]}", final.collect_metrics(), sep="\n"
)
print(final.collect_predictions().pipe(kf.conf_mat, truth="sex", estimate=".pred_class"))

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "output")
folder.mkdir(parents=True, exist_ok=True)
chart = res.autoplot(metric="accuracy")
chart.save(folder / "accuracy_by_k.html")
if find_spec("vl_convert"):  # the `export` extra
    chart.save(folder / "accuracy_by_k.png", scale_factor=2)
print(f"\nThe chart of accuracy against K is in {folder / 'accuracy_by_k.html'}")
