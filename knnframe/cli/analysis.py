"""A plan carried out, and the same calls as the Python script that `--show-code` prints.

Whatever comes from the user or the data enters the script only through `repr`.
"""

from knnframe.cli.options import for_command_line
from knnframe.cli.output import Findings
from knnframe.cli.plan import Plan
from knnframe.recipes.recipe import recipe
from knnframe.reports.report import write_report
from knnframe.tuning.held_out_scorer import check_test_classes
from knnframe.workflows.workflow import pipeline_of, workflow


def analyse(plan: Plan) -> Findings:
    """Choose K on the folds, score it on the test set, and write any report.

    The random stream goes on from where the plan's split left it, as in the script.
    """
    split, folds = plan.splitting.split, plan.splitting.folds
    preparation = recipe(plan.formula, split.training())
    for step in plan.steps:
        preparation = step.run(preparation)
    tunable = workflow(preparation, plan.spec.run())
    if plan.event is not None:
        tunable = tunable.set_event(plan.event)
    metrics = plan.metrics.run()
    check_test_classes(pipeline_of(tunable, split.data).outcome_in(split.data), split)
    results = tunable.tune_grid(folds, plan.grid, metrics)
    best = results.select_best(metric=plan.metric)
    final = tunable.finalize_workflow(best).last_fit(split, metrics)
    if plan.report:
        write_report(results, plan.report, plan.metric, final, None, plan.notes, for_command_line)
    return Findings(results, final, best["neighbors"].item(), plan)


def as_script(plan: Plan) -> str:
    """A script that gives the command's results, and prints them."""
    steps = "\n".join(f"    .{step.code()}" for step in plan.steps)
    event = "" if plan.event is None else f".set_event({plan.event!r})"
    return f"""\
import polars as pl

import knnframe as kf

{plan.data_code}

kf.set_seed({plan.seed!r})

{plan.splitting.code}

# The recipe is learned again in every fold, so nothing leaks from the held-out rows.
recipe = (
    kf.recipe({plan.formula!r}, split.training())
{steps}
)

workflow = kf.workflow(recipe, kf.{plan.spec.code()}){event}
metrics = kf.{plan.metrics.code()}

# Choose K on the folds. Only then is the test set used, once.
grid = {plan.grid!r}
results = workflow.tune_grid(folds, grid, metrics)
best = results.select_best(metric={plan.metric!r})
final = workflow.finalize_workflow(best).last_fit(split, metrics)
{_reporting(plan)}
with pl.Config(tbl_rows=-1, tbl_cols=-1, ascii_tables=True):
    print(results.collect_metrics())
    print(best)
    print(final.collect_metrics().with_columns(null_model=final.null_metrics()[".estimate"]))
"""


def _reporting(plan: Plan) -> str:
    if not plan.report:
        return ""
    notes = "".join(f"    {note!r},\n" for note in plan.notes)
    arguments = f"results, {plan.report!r}, last_fit=final, metric={plan.metric!r}"
    if not notes:
        return f"\nkf.report({arguments})\n"
    return f"\nnotes = [\n{notes}]\nkf.report({arguments}, notes=notes)\n"
