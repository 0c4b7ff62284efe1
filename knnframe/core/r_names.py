"""R's names that knnframe lacks, so that a hint does not take one for a misspelling."""

_DISTRIBUTIONS = "beta binom cauchy chisq exp f gamma geom hyper lnorm logis pois t weibull"

# What to use in their place, and the names.
_LACKED = {
    "Use NumPy's or SciPy's distributions, whose draws are not R's.": " ".join(
        kind + name for name in _DISTRIBUTIONS.split() for kind in "dpqr"
    )
    + " dnorm pnorm qnorm dunif punif qunif rmultinom mvrnorm",
    "Do it in Polars.": """
        arrange bind_cols bind_rows cbind count cut distinct drop_na factor fct_recode filter
        glimpse group_by mutate pivot_longer pivot_wider pull rbind relevel rename sample_frac
        sample_n select slice slice_head slice_max slice_min summarise summarize table tibble""",
    "Use NumPy or SciPy.": "cor cov dist hclust kmeans mean median quantile rep sd seq var",
    "Do it in Polars beforehand, or choose among the other steps.": """
        step_arrange step_bin2factor step_BoxCox step_bs step_classdist step_count step_cut
        step_depth step_discretize step_dummy_extract step_factor2string step_filter
        step_filter_missing step_geodist step_harmonic step_holiday step_ica step_impute_bag
        step_impute_lower step_impute_roll step_indicate_na step_intercept step_inverse
        step_invlogit step_isomap step_kpca step_lag step_lincomb step_logit step_mutate
        step_mutate_at step_nnmf step_ns step_num2factor step_ordinalscore step_percentile step_pls
        step_ratio step_regex step_relevel step_relu step_rename step_rose step_sample step_select
        step_shuffle step_slice step_smote step_spatialsign step_spline_b step_spline_natural
        step_sqrt step_string2factor step_time step_umap step_unorder step_window""",
    "Use scikit-learn's model with kf.sklearn_spec().": """
        bag_mlp bag_tree bart discrim_flexible discrim_regularized gen_additive_mod glmnet mars mlp
        pls poisson_reg svm svm_linear svm_poly svm_rbf""",
    "Define it with kf.class_metric, kf.probability_metric or kf.numeric_metric.": """
        ccc classification_cost gain_capture huber_loss iic mase mpe msd roc_aunp roc_aunu rpd rpiq
        smape""",
    'The manual\'s page "From R" lists what there is.': """
        add_case_weights add_role add_variables all_date all_date_predictors all_double all_factor
        all_factor_predictors all_integer all_logical all_logical_predictors all_of all_ordered
        all_string all_string_predictors any_of apparent clustering_cv collect_extracts
        collect_notes createMultiFolds createResample createTimeSlices extract_fit_engine
        extract_fit_parsnip extract_mold extract_preprocessor extract_spec_parsnip finalize_model
        finalize_recipe fit_best fit_xy gain_curve grid_latin_hypercube grid_max_entropy
        group_bootstraps group_initial_split group_mc_cv has_role has_type
        initial_validation_time_split int_bca int_t knn1 knn_cv lift_curve nested_cv num_range
        parameters permutations postResample remove_formula remove_model remove_recipe remove_role
        remove_tailor rfe rolling_origin select_by_pct_loss sliding_index train_kknn tune_bayes
        tune_race_anova validation_split validation_time_split""",
}
REMEDY_FOR_R_NAME = {name: remedy for remedy, names in _LACKED.items() for name in names.split()}
