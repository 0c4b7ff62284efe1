"""KNN, splits and cross-validation: is a penguin female or male?

It follows a lesson of UT Austin's SDS 322E, and gives the same numbers as its R code.
Run: python examples/lesson_penguins.py [folder for the charts]
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import polars as pl

import knnframe as kf

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "output")
FOLDER.mkdir(parents=True, exist_ok=True)
pl.Config(tbl_rows=20, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True)
pl.Config.set_ascii_tables(True)  # Windows cannot redirect the usual borders to a file
pl.Config.set_float_precision(4)


def show(heading, table):
    print(f"\n{heading}\n{table}")


def save(name, chart):
    chart.save(FOLDER / f"penguins_{name}.html")
    if find_spec("vl_convert"):  # the `export` extra
        chart.save(FOLDER / f"penguins_{name}.png", scale_factor=2)


def knn3(neighbors):
    """R's caret::knn3."""
    return kf.knn_spec(neighbors=neighbors, engine="knn3")


def holdout(data, seed):
    """A third of the rows for testing, as R's sample() picks them."""
    kf.set_seed(seed)
    return kf.manual_split(data, kf.sample(333, 111))


# A worked example, small enough to do by hand.
toy = pl.DataFrame(
    {
        "x": [-5, -3, -1, 0, 1, 2, 3, 4, 6, 8, 9, 10, 12, 15],
        "y": [1, 1, 1, 1, 1, 1, 0, 1, 0, 1, 0, 0, 0, 0],
    }
)
three = kf.knn_spec(neighbors=3).fit("y ~ x", toy)
show("At 3.5 with K = 3, the neighbours are 3, 4 and 2", three.augment({"x": 3.5}))
save("1_worked_example", three.plot_neighbors({"x": 3.5}))
show("At 3 with K = 1", kf.knn_spec(neighbors=1).fit("y ~ x", toy).augment({"x": 3}))
show("Logistic regression at 3.5", kf.logistic_reg().fit("y ~ x", toy).augment({"x": 3.5}))

# Scaling. Distance must not depend on the units, so both predictors get mean 0 and sd 1.
penguins = kf.datasets.penguins().drop_nulls()
formula = "sex ~ bill_len + bill_dep"
scaled = kf.scale(penguins, "bill_len", "bill_dep")
show("Scaled predictors", scaled.select("bill_len", "bill_dep").head(3))
save("2_classes", kf.plot_classes(penguins, formula))

# Probabilities are shares of the vote. On the training rows, each penguin votes for itself.
in_sample = knn3(5).fit(formula, scaled).augment(scaled)
show("Probabilities, K = 5", in_sample.select(".pred_female", ".pred_male", "sex").head(6))
show("In-sample table", kf.conf_mat(in_sample, "sex"))

# Synthetic data, whose true boundary is a line. KNN scores higher in sample: it follows the noise.
kf.set_seed(123)
x, y = kf.runif(100), kf.runif(100)
synthetic = pl.DataFrame({"x": x, "y": y, "label": x + y + kf.rnorm(100, 0, 0.3) > 1})
specs = {"Logistic regression": kf.logistic_reg(), "KNN, K = 7": knn3(7)}
fits = {name: spec.fit("label ~ x + y", synthetic) for name, spec in specs.items()}
for name, fitted in fits.items():
    show(f"{name}, in sample", kf.accuracy(fitted.augment(synthetic), "label"))
save("3_synthetic", kf.plot_boundary(fits))

# A fair test uses rows that the model has not seen. Logistic regression needs no scaling.
raw_split, split = holdout(penguins, 123), holdout(scaled, 123)
logistic = kf.logistic_reg().fit(formula, raw_split.training())
show("Holdout 123, logistic", kf.conf_mat(logistic.augment(raw_split.testing()), "sex"))
knn = knn3(5).fit(formula, split.training())
matrix = kf.conf_mat(knn.augment(split.testing()), "sex")
show("Holdout 123, KNN with K = 5", matrix)
save("4_confusion", matrix.autoplot())

# An outcome coded 0 and 1 gives the same predictions.
coded = holdout(scaled.with_columns(male=(pl.col("sex") == "male").cast(pl.Int8)), 123)
predicted = knn3(5).fit("male ~ bill_len + bill_dep", coded.training()).predict(coded.testing())
show("Predictions, with male coded 1", predicted[".pred_class"].value_counts().sort(".pred_class"))

# The space. Logistic regression draws one straight line; KNN bends around the species.
line = kf.logistic_reg().fit(formula, split.training())
save("5_regions", kf.plot_boundary({"KNN, K = 5": knn, "Logistic regression": line}))

# K on one split. nearest_neighbor() is R's kknn, which gives nearer neighbours more weight.
tunable = kf.workflow(formula, kf.nearest_neighbor(neighbors=kf.tune()))
grid = {"neighbors": range(1, 21)}
right = pl.DataFrame(grid)
for seed in (123, 12345, 1105):
    results = tunable.tune_grid(holdout(scaled, seed), grid, kf.metric_set(kf.accuracy))
    counts = (results.collect_metrics()["mean"] * 111).round().cast(pl.Int64)
    right = right.with_columns(counts.alias(f"holdout {seed}"))
    save(f"6_k_on_holdout_{seed}", results.autoplot())
show("Right, of 111", right)
for name in right.columns[1:]:
    print(f"Best K on {name}:", right.filter(pl.col(name) == pl.max(name))["neighbors"].to_list())

# The best K changed with the split. Cross-validation averages over ten of them.
kf.set_seed(123)
folds = kf.create_folds(scaled, "sex", k=10)
results = tunable.tune_grid(folds, grid, kf.metric_set(kf.accuracy))
show("Cross-validation", results.collect_metrics().select("neighbors", "mean", "std_err"))
print("Best K on 10 folds:", results.select_best("accuracy")["neighbors"].item())
save("7_cross_validation", results.autoplot())
print(
    "\nThe slides give the best K as 11 or 13; 4, 5 or 18; and 13. Their script sorts K as text\n"
    "(1, 10, 11, ..., 19, 2, 20, 3, ...) and reports positions in that order. The values above\n"
    "are the true ones."
)

# Scaling once, before splitting, lets the held-out rows influence the means and sds. A recipe is
# learned again inside every fold, so nothing leaks, and charts keep the data's own units.
kf.set_seed(123)
folds = kf.create_folds(penguins, "sex", k=10)
recipe = kf.recipe(formula, penguins).step_normalize(kf.all_numeric_predictors())
leak_free = tunable.update_recipe(recipe)
results = leak_free.tune_grid(folds, grid, kf.metric_set(kf.accuracy))
show("The leak-free way", results.show_best("accuracy", 3).select("neighbors", "mean", "std_err"))
final = leak_free.finalize_workflow(results.select_best("accuracy")).fit(penguins)
save("8_final_regions", final.plot_boundary())

print(f"\nThe charts are in {FOLDER}")
