"""KNN and accuracy metrics: is a kelp forest healthy or degraded?

It follows a lesson of UCSB's EDS 232, on synthetic coastal stations.
Run: python examples/lesson_kelp.py [folder for the charts]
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
pl.Config.set_float_precision(3)


def show(heading, table):
    print(f"\n{heading}\n{table}")


def save(name, chart):
    chart.save(FOLDER / f"kelp_{name}.html")
    if find_spec("vl_convert"):  # the `export` extra
        chart.save(FOLDER / f"kelp_{name}.png", scale_factor=2)


# The data. The predictors stay in their own units, and the positive class is "healthy".
kelp = kf.datasets.kelp()
split = kf.manual_split(kelp, pl.col("set") == "test")
train, test = split.training(), split.testing()
formula = "status ~ temp_anomaly + nitrate"
show("Stations", kelp.group_by("set", "status").len().sort("set", "status"))
save("1_classes", kf.plot_classes(train, formula))

# The vote. A new station takes the commonest class among its K nearest neighbours.
station = {"temp_anomaly": 2.0, "nitrate": 19.5}
three = kf.knn_spec(neighbors=3).fit(formula, train)
show("The vote on a new station, K = 3", three.augment(station))
save("2_vote", three.plot_neighbors(station))

# K = 1 copies the nearest station. K = n gives the majority class, wherever the station is.
save("3_vote_by_k", three.plot_neighbors(station, neighbors=[1, 3, train.height]))
everyone = kf.knn_spec(neighbors=train.height).fit(formula, train)
show("Test predictions with K = n", everyone.predict(test)[".pred_class"].value_counts())

# Decision regions: the vote, taken at every point of the plane.
knn = kf.workflow(formula, kf.knn_spec(neighbors=10))
fitted = knn.fit(train)
save("4_regions", fitted.plot_boundary(split))

# Four outcomes. Six test stations have a 5 to 5 vote, which goes to the first level, "degraded".
scored = fitted.augment(test).pipe(kf.outcome_type, "status", event="healthy")
show("Four outcomes", scored.select("status", ".pred_class", ".outcome_type").head(8))
save("5_outcomes", fitted.plot_boundary(test, outcome_type=True, event="healthy"))

# The confusion matrix counts them.
matrix = kf.conf_mat(scored, "status", event="healthy", truth_in_rows=True, positive_first=True)
show("Confusion matrix", matrix)
save("6_confusion", matrix.autoplot())

# Each metric is a ratio of those counts.
metrics = kf.metric_set(kf.accuracy, kf.precision, kf.recall, kf.f_meas)
show("Metrics, K = 10", metrics(scored, "status", event="healthy"))

# The null classifier always says "healthy". A useful model must beat it; this one does not,
# on accuracy or on F1.
null = kf.null_model().fit(formula, train)
both = pl.concat(
    model.augment(test).with_columns(model=pl.lit(name))
    for name, model in {"KNN": fitted, "null": null}.items()
)
side_by_side = metrics(both, "status", event="healthy", by="model")
show("KNN beside the null model", side_by_side.pivot(".metric", index="model", values=".estimate"))

# Precision against recall. Calling every station healthy finds all that are, so recall is 1, but
# precision is only their share of the stations. Asking for more votes trades one for the other.
curve = kf.pr_curve(scored, "status", event="healthy")
show("Precision and recall, by the share of votes needed", curve)
save("7_precision_recall", curve.autoplot())

# Error rate against K. K = 1 makes no training errors, and yet it does badly on the test rows.
errors = knn.error_curve(split, neighbors=range(1, train.height + 1))
chosen = errors.filter(pl.col("neighbors").is_in([1, 5, 10, 25, 50, 210]))
wrong = chosen.pivot("set", index="neighbors", values="wrong")
show("Wrong, of 210 training and 90 test stations", wrong)
save("8_error_curve", errors.autoplot())

# Bias and variance. With a small K, the regions change with the training set: high variance. With
# a large K they are steadier, but too simple to follow the data closely: high bias.
halves = kf.initial_split(train, prop=0.5, strata="status", seed=4)
fits = {"Training set A": knn.fit(halves.training()), "Training set B": knn.fit(halves.testing())}
save("9_two_training_sets", kf.plot_boundary(fits, neighbors=[1, 25]))
parts = knn.bias_variance(split, neighbors=[1, 3, 5, 9, 15, 25, 51, 101], seed=1)
show("Bias and variance", parts)
save("10_bias_variance", parts.autoplot())

print(f"\nThe charts are in {FOLDER}")
