"""K-nearest neighbours for Polars, the tidymodels way."""

from knnframe import datasets
from knnframe.core.errors import KnnframeError, KnnframeWarning
from knnframe.core.hints import explain_package as _explain_package
from knnframe.core.placeholders import tune
from knnframe.core.sampling import rnorm, runif, sample
from knnframe.core.selectors import (
    all_nominal,
    all_nominal_predictors,
    all_numeric,
    all_numeric_predictors,
    all_outcomes,
    all_predictors,
    contains,
    ends_with,
    everything,
    matches,
    starts_with,
)
from knnframe.core.stream import set_seed
from knnframe.core.threads import get_threads, set_threads
from knnframe.datasets.names import clean_names
from knnframe.datasets.reading import read_data
from knnframe.models.knn import knn_spec, nearest_neighbor
from knnframe.models.linear import linear_reg
from knnframe.models.logistic import logistic_reg
from knnframe.models.null import null_model
from knnframe.models.scikit import sklearn_spec
from knnframe.models.spec import set_args, set_engine, set_mode
from knnframe.plots.scatter import plot_classes
from knnframe.recipes.categories import step_novel, step_other, step_unknown
from knnframe.recipes.dummies import step_dummy
from knnframe.recipes.filters import step_corr, step_nzv, step_rm, step_zv
from knnframe.recipes.imputing import (
    step_impute_knn,
    step_impute_linear,
    step_impute_mean,
    step_impute_median,
    step_impute_mode,
)
from knnframe.recipes.interactions import step_interact
from knnframe.recipes.pca import step_pca
from knnframe.recipes.prepared import PreparedRecipe, bake
from knnframe.recipes.recipe import Recipe, prep, recipe, tidy, update_role
from knnframe.recipes.rows import step_downsample, step_naomit, step_upsample
from knnframe.recipes.scale_data import scale
from knnframe.recipes.scaling import step_center, step_normalize, step_range, step_scale
from knnframe.recipes.transforms import step_log, step_yeo_johnson
from knnframe.reports.report import report
from knnframe.resampling.caret import create_data_partition, create_folds
from knnframe.resampling.folds import group_vfold_cv, loo_cv, vfold_cv
from knnframe.resampling.holdouts import bootstraps, initial_split, initial_validation_split, mc_cv
from knnframe.resampling.manual import manual_split
from knnframe.resampling.split import (
    Resamples,
    Split,
    ValidationSplit,
    analysis,
    assessment,
    testing,
    training,
    validation,
    validation_set,
)
from knnframe.scoring.class_metrics import (
    accuracy,
    bal_accuracy,
    detection_prevalence,
    error_rate,
    f_meas,
    j_index,
    kap,
    mcc,
    npv,
    ppv,
    precision,
    recall,
    sens,
    sensitivity,
    spec,
    specificity,
)
from knnframe.scoring.confusion import ConfusionMatrix, conf_mat, outcome_type, summary
from knnframe.scoring.curves import pr_curve, roc_curve
from knnframe.scoring.decorators import (
    class_metric,
    metric_tweak,
    numeric_metric,
    probability_metric,
)
from knnframe.scoring.metric import Metric
from knnframe.scoring.metric_set import MetricSet, metric_set, metrics
from knnframe.scoring.numeric_metrics import mae, mape, rmse, rsq, rsq_trad
from knnframe.scoring.probability_metrics import (
    average_precision,
    brier_class,
    mn_log_loss,
    pr_auc,
    roc_auc,
)
from knnframe.tuning.designs import grid_random, grid_regular
from knnframe.tuning.parameters import (
    dist_power,
    freq_cut,
    neighbors,
    num_comp,
    over_ratio,
    threshold,
    under_ratio,
    unique_cut,
    weight_func,
)
from knnframe.tuning.results import (
    TuneResults,
    collect_metrics,
    collect_predictions,
    conf_mat_resampled,
    null_metrics,
    select_best,
    select_by_one_std_err,
    show_best,
)
from knnframe.tuning.selection import desc
from knnframe.workflows.autoplot import autoplot
from knnframe.workflows.boundary import plot_boundary
from knnframe.workflows.explain import explain
from knnframe.workflows.explorer import explore_k
from knnframe.workflows.fitted import FittedWorkflow, augment, glance, predict
from knnframe.workflows.importance import importance
from knnframe.workflows.last_fit import LastFit
from knnframe.workflows.neighbors import plot_neighbors
from knnframe.workflows.saving import load, save
from knnframe.workflows.sets import (
    WorkflowSet,
    extract_workflow_set_result,
    rank_results,
    workflow_map,
    workflow_set,
)
from knnframe.workflows.tradeoff import bias_variance, error_curve
from knnframe.workflows.verbs import (
    add_formula,
    add_model,
    add_recipe,
    extract_recipe,
    extract_workflow,
    finalize_workflow,
    fit,
    fit_resamples,
    last_fit,
    tune_grid,
    update_formula,
    update_model,
    update_recipe,
)
from knnframe.workflows.workflow import Workflow, workflow

__version__ = "0.1.0"

__all__ = [
    # core
    "KnnframeError", "KnnframeWarning", "all_nominal", "all_nominal_predictors", "all_numeric",
    "all_numeric_predictors", "all_outcomes", "all_predictors", "contains", "ends_with",
    "everything", "get_threads", "matches", "rnorm", "runif", "sample", "set_seed", "set_threads",
    "starts_with", "tune",
    # datasets
    "clean_names", "datasets", "read_data",
    # resampling
    "Resamples", "Split", "ValidationSplit", "analysis", "assessment", "bootstraps",
    "create_data_partition", "create_folds", "group_vfold_cv", "initial_split",
    "initial_validation_split", "loo_cv", "manual_split", "mc_cv", "testing", "training",
    "validation", "validation_set", "vfold_cv",
    # recipes
    "PreparedRecipe", "Recipe", "bake", "prep", "recipe", "scale", "step_center", "step_corr",
    "step_downsample", "step_dummy", "step_impute_knn", "step_impute_linear", "step_impute_mean",
    "step_impute_median", "step_impute_mode", "step_interact", "step_log", "step_naomit",
    "step_normalize", "step_novel", "step_nzv", "step_other", "step_pca", "step_range", "step_rm",
    "step_scale", "step_unknown", "step_upsample", "step_yeo_johnson", "step_zv", "tidy",
    "update_role",
    # models
    "knn_spec", "linear_reg", "logistic_reg", "nearest_neighbor", "null_model", "set_args",
    "set_engine", "set_mode", "sklearn_spec",
    # scoring
    "ConfusionMatrix", "Metric", "MetricSet", "accuracy", "average_precision", "bal_accuracy",
    "brier_class", "class_metric", "conf_mat", "detection_prevalence", "error_rate", "f_meas",
    "j_index", "kap", "mae", "mape", "mcc", "metric_set", "metric_tweak", "metrics", "mn_log_loss",
    "npv", "numeric_metric", "outcome_type", "ppv", "pr_auc", "pr_curve", "precision",
    "probability_metric", "recall", "rmse", "roc_auc", "roc_curve", "rsq", "rsq_trad", "sens",
    "sensitivity", "spec", "specificity", "summary",
    # plots
    "plot_classes",
    # tuning
    "TuneResults", "collect_metrics", "collect_predictions", "conf_mat_resampled", "desc",
    "dist_power", "freq_cut", "grid_random", "grid_regular", "neighbors", "null_metrics",
    "num_comp", "over_ratio", "select_best", "select_by_one_std_err", "show_best", "threshold",
    "under_ratio", "unique_cut", "weight_func",
    # workflows
    "FittedWorkflow", "LastFit", "Workflow", "WorkflowSet", "add_formula", "add_model",
    "add_recipe", "augment", "autoplot", "bias_variance", "error_curve", "explain", "explore_k",
    "extract_recipe", "extract_workflow", "extract_workflow_set_result", "finalize_workflow", "fit",
    "fit_resamples", "glance", "importance", "last_fit", "load", "plot_boundary", "plot_neighbors",
    "predict", "rank_results", "save", "tune_grid", "update_formula", "update_model",
    "update_recipe", "workflow", "workflow_map", "workflow_set",
    # reports
    "report",
]  # fmt: skip

_explain_package(globals())
