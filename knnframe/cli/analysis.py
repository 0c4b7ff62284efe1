"""Carrying out a plan. `script.py` writes these same calls as Python."""

from knnframe.cli.output import Findings
from knnframe.cli.plan import Plan
from knnframe.cli.wording import for_command_line
from knnframe.rcompat.stream import set_seed
from knnframe.recipes.recipe import recipe
from knnframe.reports.report import write_report
from knnframe.workflows.workflow import workflow


def analyse(plan: Plan) -> Findings:
    """Choose K on the folds, score it on the test set, and write any report."""
    set_seed(plan.seed)
    split, folds = plan.splitting.draw(plan.data)
    preparation = recipe(plan.formula, split.training())
    for step in plan.steps:
        preparation = step.run(preparation)
    tunable = workflow(preparation, plan.spec.run())
    if plan.event is not None:
        tunable = tunable.set_event(plan.event)
    metrics = plan.metrics.run()
    results = tunable.tune_grid(folds, plan.grid, metrics)
    best = results.select_best(metric=plan.metric)
    final = tunable.finalize_workflow(best).last_fit(split, metrics)
    if plan.report:
        write_report(results, plan.report, plan.metric, final, None, plan.notes, for_command_line)
    return Findings(results, final, best["neighbors"].item(), plan)
