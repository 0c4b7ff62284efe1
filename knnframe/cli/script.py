"""A plan as the Python script that `--show-code` prints. It mirrors `analysis.py`.

Whatever comes from the user or the data enters the script only through `repr`.
"""

from knnframe.cli.plan import Plan


def as_script(plan: Plan) -> str:
    """A script that gives the command's results, and prints them."""
    module = "kf.datasets" if plan.is_bundled else "kf"
    steps = "\n".join(f"    .{step.code()}" for step in plan.steps)
    return f"""\
import polars as pl

import knnframe as kf

data = {module}.{plan.reading.code()}
{_leaving_out_rows(plan)}
# Keep a test set aside, and divide the training rows into folds.
kf.set_seed({plan.splitting.seed!r})
split = kf.{plan.splitting.split.code("data")}
folds = kf.{plan.splitting.folds.code("split.training()")}

# The recipe is learned again in every fold, so nothing leaks from the held-out rows.
recipe = (
    kf.recipe({plan.formula!r}, split.training())
{steps}
)

workflow = kf.workflow(recipe, kf.{plan.spec.code()})
metrics = kf.{plan.metrics.code()}

# Choose K on the folds. Only then is the test set used, once.
grid = {plan.grid!r}
results = workflow.tune_grid(folds, grid, metrics)
best = results.select_best(metric={plan.metric!r})
final = workflow.finalize_workflow(best).last_fit(split, metrics)
{_reporting(plan)}
with pl.Config(tbl_rows=-1, tbl_cols=-1):
    print(results.collect_metrics())
    print(best)
    print(final.collect_metrics().with_columns(null_model=final.null_metrics()[".estimate"]))
"""


def _leaving_out_rows(plan: Plan) -> str:
    if not plan.rows_left_out:
        return ""
    nans = ".fill_nan(None)" if plan.data.schema[plan.outcome].is_float() else ""
    return f"""
# Rows with no outcome can be neither learned from nor scored.
data = data.filter(data[{plan.outcome!r}].alias('y'){nans}.is_not_null())
"""


def _reporting(plan: Plan) -> str:
    if not plan.report:
        return ""
    return f"\nkf.report(results, {plan.report!r}, last_fit=final, metric={plan.metric!r})\n"
