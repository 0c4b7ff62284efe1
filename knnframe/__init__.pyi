# The public names. Editors read this file, and so does __init__.py, to load each on first use.

from knnframe import datasets as datasets
from knnframe.core.errors import KnnframeError as KnnframeError, KnnframeWarning as KnnframeWarning
from knnframe.core.placeholders import tune as tune
from knnframe.core.sampling import rnorm as rnorm, runif as runif, sample as sample
from knnframe.core.selectors import (
    all_nominal as all_nominal,
    all_nominal_predictors as all_nominal_predictors,
    all_numeric as all_numeric,
    all_numeric_predictors as all_numeric_predictors,
    all_outcomes as all_outcomes,
    all_predictors as all_predictors,
    contains as contains,
    ends_with as ends_with,
    everything as everything,
    matches as matches,
    starts_with as starts_with,
)
from knnframe.core.stream import set_seed as set_seed
from knnframe.core.threads import get_threads as get_threads, set_threads as set_threads
from knnframe.datasets.names import clean_names as clean_names
from knnframe.datasets.reading import read_data as read_data
from knnframe.models.knn import knn_spec as knn_spec, nearest_neighbor as nearest_neighbor
from knnframe.models.linear import linear_reg as linear_reg
from knnframe.models.logistic import logistic_reg as logistic_reg
from knnframe.models.null import null_model as null_model
from knnframe.models.scikit import sklearn_spec as sklearn_spec
from knnframe.models.spec import (
    set_args as set_args,
    set_engine as set_engine,
    set_mode as set_mode,
)
from knnframe.plots.classes import plot_classes as plot_classes
from knnframe.recipes.categories import (
    step_novel as step_novel,
    step_other as step_other,
    step_unknown as step_unknown,
)
from knnframe.recipes.dummies import step_dummy as step_dummy
from knnframe.recipes.filters import (
    step_corr as step_corr,
    step_nzv as step_nzv,
    step_rm as step_rm,
    step_zv as step_zv,
)
from knnframe.recipes.imputing import (
    step_impute_knn as step_impute_knn,
    step_impute_linear as step_impute_linear,
    step_impute_mean as step_impute_mean,
    step_impute_median as step_impute_median,
    step_impute_mode as step_impute_mode,
)
from knnframe.recipes.interactions import step_interact as step_interact
from knnframe.recipes.pca import step_pca as step_pca
from knnframe.recipes.prepared import PreparedRecipe as PreparedRecipe, bake as bake
from knnframe.recipes.recipe import (
    Recipe as Recipe,
    prep as prep,
    recipe as recipe,
    tidy as tidy,
    update_role as update_role,
)
from knnframe.recipes.rows import (
    step_downsample as step_downsample,
    step_naomit as step_naomit,
    step_upsample as step_upsample,
)
from knnframe.recipes.scale_data import scale as scale
from knnframe.recipes.scaling import (
    step_center as step_center,
    step_normalize as step_normalize,
    step_range as step_range,
    step_scale as step_scale,
)
from knnframe.recipes.transforms import step_log as step_log, step_yeo_johnson as step_yeo_johnson
from knnframe.reports.report import report as report
from knnframe.resampling.caret import (
    create_data_partition as create_data_partition,
    create_folds as create_folds,
)
from knnframe.resampling.folds import (
    group_vfold_cv as group_vfold_cv,
    loo_cv as loo_cv,
    vfold_cv as vfold_cv,
)
from knnframe.resampling.holdouts import (
    bootstraps as bootstraps,
    initial_split as initial_split,
    initial_validation_split as initial_validation_split,
    mc_cv as mc_cv,
)
from knnframe.resampling.manual import manual_split as manual_split
from knnframe.resampling.split import (
    Resamples as Resamples,
    Split as Split,
    ValidationSplit as ValidationSplit,
    analysis as analysis,
    assessment as assessment,
    testing as testing,
    training as training,
    validation as validation,
    validation_set as validation_set,
)
from knnframe.scoring.class_metrics import (
    accuracy as accuracy,
    bal_accuracy as bal_accuracy,
    detection_prevalence as detection_prevalence,
    error_rate as error_rate,
    f_meas as f_meas,
    j_index as j_index,
    kap as kap,
    mcc as mcc,
    npv as npv,
    ppv as ppv,
    precision as precision,
    recall as recall,
    sens as sens,
    sensitivity as sensitivity,
    spec as spec,
    specificity as specificity,
)
from knnframe.scoring.confusion import (
    ConfusionMatrix as ConfusionMatrix,
    conf_mat as conf_mat,
    summary as summary,
)
from knnframe.scoring.curves import pr_curve as pr_curve, roc_curve as roc_curve
from knnframe.scoring.decorators import (
    class_metric as class_metric,
    metric_tweak as metric_tweak,
    numeric_metric as numeric_metric,
    probability_metric as probability_metric,
)
from knnframe.scoring.metric import Metric as Metric
from knnframe.scoring.metric_set import (
    MetricSet as MetricSet,
    metric_set as metric_set,
    metrics as metrics,
)
from knnframe.scoring.numeric_metrics import (
    mae as mae,
    mape as mape,
    rmse as rmse,
    rsq as rsq,
    rsq_trad as rsq_trad,
)
from knnframe.scoring.outcome_types import outcome_type as outcome_type
from knnframe.scoring.probability_metrics import (
    average_precision as average_precision,
    brier_class as brier_class,
    mn_log_loss as mn_log_loss,
    pr_auc as pr_auc,
    roc_auc as roc_auc,
)
from knnframe.tuning.designs import grid_random as grid_random, grid_regular as grid_regular
from knnframe.tuning.parameters import (
    dist_power as dist_power,
    freq_cut as freq_cut,
    neighbors as neighbors,
    num_comp as num_comp,
    over_ratio as over_ratio,
    threshold as threshold,
    under_ratio as under_ratio,
    unique_cut as unique_cut,
    weight_func as weight_func,
)
from knnframe.tuning.results import (
    TuneResults as TuneResults,
    collect_metrics as collect_metrics,
    collect_predictions as collect_predictions,
    conf_mat_resampled as conf_mat_resampled,
    null_metrics as null_metrics,
    select_best as select_best,
    select_by_one_std_err as select_by_one_std_err,
    show_best as show_best,
)
from knnframe.tuning.selection import desc as desc
from knnframe.workflows.autoplot import autoplot as autoplot
from knnframe.workflows.boundary import plot_boundary as plot_boundary
from knnframe.workflows.explain import explain as explain
from knnframe.workflows.explorer import explore_k as explore_k
from knnframe.workflows.fitted import (
    FittedWorkflow as FittedWorkflow,
    augment as augment,
    glance as glance,
    predict as predict,
)
from knnframe.workflows.importance import importance as importance
from knnframe.workflows.last_fit import LastFit as LastFit
from knnframe.workflows.neighbors import plot_neighbors as plot_neighbors
from knnframe.workflows.saving import load as load, save as save
from knnframe.workflows.sets import (
    WorkflowSet as WorkflowSet,
    extract_workflow_set_result as extract_workflow_set_result,
    rank_results as rank_results,
    workflow_map as workflow_map,
    workflow_set as workflow_set,
)
from knnframe.workflows.tradeoff import bias_variance as bias_variance, error_curve as error_curve
from knnframe.workflows.verbs import (
    add_formula as add_formula,
    add_model as add_model,
    add_recipe as add_recipe,
    extract_recipe as extract_recipe,
    extract_workflow as extract_workflow,
    finalize_workflow as finalize_workflow,
    fit as fit,
    fit_resamples as fit_resamples,
    last_fit as last_fit,
    tune_grid as tune_grid,
    update_formula as update_formula,
    update_model as update_model,
    update_recipe as update_recipe,
)
from knnframe.workflows.workflow import Workflow as Workflow, workflow as workflow

__version__: str
