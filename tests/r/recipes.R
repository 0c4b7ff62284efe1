# Every step on seeded data with ties, gaps and odd level names.
# Optional arguments: how many data sets to draw, and another file to write.
source("tests/r/common.R")
arguments <- commandArgs(trailingOnly = TRUE)

draw_data <- function(seed) {
  set.seed(seed)
  n <- 42
  pick <- function(values, ...) sample(values, n, TRUE, ...)
  gaps <- function(x) replace(x, c(sample(3:32, 4), sample(33:n, 3)), NA)
  # The first two rows hold the extremes, so that R's Gower ranges do not depend on the batch.
  whole <- function(most) as.double(c(0, most, pick(0:most)[-(1:2)]))
  a <- round(rnorm(n, 10, 3), 1)
  odd <- c("a b", "1x", "_x", "if", "TRUE", "B", "b", "é-1", ".5")
  tibble(
    a = a, b = round(rexp(n) * 4 - 1, 2), c = round(a + rnorm(n), 1), i = whole(3), j = whole(2),
    m = gaps(whole(7)), q = gaps(round(a / 2 + runif(n), 2)), rare = c(1, rep(0, n - 1)), flat = 2,
    g = c(odd, pick(odd, prob = (9:1)^2)[-(1:9)]), h = gaps(c("u", "v", pick(c("u", "v", "w"))[-(1:2)])),
    e = factor(c("hi", "lo", pick(c("lo", "hi"))[-(1:2)]), c("lo", "unused", "hi")),
    y = pick(c("no", "yes"), prob = c(3, 1))
  )
}

cases <- alist(
  normalize = step_normalize(r, a, b, m, i),
  center = step_center(r, all_numeric_predictors(), -flat, -rare),
  scale = step_scale(r, c, q, factor = 2),
  range = step_range(r, a, q, min = -1, max = 2),
  range_unclipped = step_range(r, a, b, clipping = FALSE),
  log = step_log(r, q),
  log_base = step_log(r, i, m, base = 3, offset = 1),
  log_signed = step_log(r, b, base = 10, signed = TRUE),
  yeo_johnson = step_YeoJohnson(r, a, b, q, i),
  poly = step_poly(r, b, a, degree = 4),
  poly_raw = step_poly(r, c, i, degree = 3, options = list(raw = TRUE), keep_original_cols = TRUE),
  integer = step_integer(r, g, h, e, a, m),
  integer_from_zero = step_integer(r, h, e, q, strict = FALSE, zero_based = TRUE),
  pca = step_pca(r, a, b, c, i, num_comp = 2),
  pca_threshold = step_pca(r, c, a, b, threshold = 0.98, keep_original_cols = TRUE),
  dummy = step_dummy(r, g, e),
  dummy_one_hot = step_dummy(r, e, h, one_hot = TRUE),
  novel = step_novel(r, g, h),
  unknown = step_unknown(r, h, e),
  other = step_other(r, g, h, e, threshold = 0.1),
  other_count = step_other(r, g, threshold = 4, other = "rest"),
  other_all = step_other(r, g, threshold = 0.99),
  rm = step_rm(r, starts_with("R"), ends_with("at"), matches("^[i-j]$")),
  rm_all_but = step_rm(r, -c(a, y)),
  zv = step_zv(r, all_predictors()),
  nzv = step_nzv(r, all_predictors()),
  nzv_nominal = step_nzv(r, all_nominal()),
  zv_everything = step_zv(r, everything()),
  nzv_loose = step_nzv(r, all_predictors(), freq_cut = 1.3, unique_cut = 12.5),
  corr = step_corr(r, a, b, c, i, j, threshold = 0.2),
  corr_gaps = step_corr(r, all_numeric_predictors(), threshold = 0.6),
  corr_spearman = step_corr(r, a, c, m, q, i, threshold = 0.3, method = "spearman"),
  naomit = step_naomit(r, m, h),
  naomit_always = step_naomit(r, all_predictors(), skip = FALSE),
  impute_mean = step_impute_mean(r, m, q),
  impute_median = step_impute_median(r, m, q),
  impute_mode = step_impute_mode(r, h, g, e),
  impute_knn = step_impute_knn(r, q, h, m, impute_with = imp_vars(i, j, m, g, h, e, flat)),
  impute_knn_ties = step_impute_knn(r, q, h, neighbors = 4, impute_with = imp_vars(j, e)),
  impute_knn_one = step_impute_knn(r, q, h, neighbors = 1, impute_with = imp_vars(i)),
  impute_knn_two = step_impute_knn(r, q, neighbors = 2, impute_with = imp_vars(i, j)),
  impute_linear = step_impute_linear(r, m, q, impute_with = imp_vars(a, e, b)),
  interact = step_interact(r, ~ b:a + i:a:m + c:starts_with("r")),
  interact_terms = step_interact(r, terms = ~ a:b),
  interact_crossed = step_interact(r, ~ j * i * rare - j:i + (flat + j + i)^2, sep = "."),
  chain = {
    r <- step_impute_mode(r, h)
    r <- step_impute_median(r, all_numeric_predictors())
    r <- step_rm(r, a, b, c, q, g)
    r <- step_novel(r, all_nominal_predictors())
    r <- step_dummy(r, all_nominal_predictors())
    r <- step_interact(r, ~ starts_with("h_"):m)
    r <- step_zv(r, all_predictors())
    r <- step_normalize(r, all_numeric(), -all_outcomes())
    step_pca(r, all_predictors(), num_comp = 2)
  }
)

changes <- function(baked, before) {
  same <- function(name) identical(as.vector(baked[[name]]), as.vector(before[[name]]))
  list(names = I(names(baked)), columns = baked[!vapply(names(baked), same, NA)])
}

run <- function(case, training, new) {
  set.seed(1)
  r <- recipe(y ~ ., training)
  prepared <- prep(eval(case))
  baked <- bake(prepared, new)
  tidied <- tidy(prepared, length(prepared$steps))
  list(
    training = changes(bake(prepared, NULL), training), new = changes(baked, new),
    levels = lapply(Filter(is.factor, baked[names(baked) != "y"]), function(x) I(levels(x))),
    tidy = Filter(Negate(is.list), tidied[names(tidied) != "id"]), tidy_names = names(tidied),
    ids = I(tidy(prepared)$id), next_uniform = runif(1)
  )
}

data_sets <- lapply(seq_len(if (length(arguments)) as.integer(arguments[1]) else 2), function(seed) {
  data <- draw_data(seed)
  pca <- prep(step_pca(recipe(y ~ ., data[1:32, ]), a, b, c))
  list(
    data = data, scaled = as_tibble(scale(data[c("a", "b", "q")])),
    pca_variance = tidy(pca, 1, type = "variance")[1:3],
    cases = suppressWarnings(lapply(cases, run, data[1:32, ], data[33:42, ]))
  )
})

if (length(arguments) > 1) write_json_exactly(data_sets, arguments[2]) else write_reference(data_sets, "recipes")
