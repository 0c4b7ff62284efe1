# Every metric, confusion matrix and curve, on tied and untied scores and on undefined cases.
source("tests/r/common.R")
set.seed(1)

letters_of <- function(text, levels) factor(strsplit(text, "")[[1]], levels)

# `votes` rounds the probabilities as that many neighbours would; 0 leaves them untied.
simulated <- function(rows, classes, votes) {
  levels <- letters[seq_len(classes)]
  truth <- sample(classes, rows, replace = TRUE, prob = seq_len(classes) + 1)
  weights <- matrix(runif(rows * classes), rows) + 0.4 * outer(truth, seq_len(classes), "==")
  if (votes > 0) weights <- t(apply(weights, 1, function(w) rmultinom(1, votes, w)))
  probabilities <- weights / rowSums(weights)
  colnames(probabilities) <- paste0(".pred_", levels)
  bind_cols(
    tibble(truth = factor(levels[truth], levels),
           .pred_class = factor(levels[max.col(probabilities, "first")], levels)),
    as_tibble(probabilities)
  )
}

spelt <- function(truth, estimate, classes) {
  levels <- letters[seq_len(classes)]
  simulated(nchar(truth), classes, 4) |>
    mutate(truth = letters_of(!!truth, levels), .pred_class = letters_of(estimate, levels))
}

with_gaps <- simulated(30, 2, 5)
with_gaps$truth[c(2, 9)] <- NA

cases <- list(
  two_tied = simulated(60, 2, 5), two_untied = simulated(40, 2, 0),
  three_tied = simulated(60, 3, 7), five_untied = simulated(40, 5, 0),
  ten_tied = simulated(120, 10, 8), missing_truth = with_gaps,
  unused_level = spelt("aaabbc", "aabbaa", 4), never_predicted = spelt("aaabbc", "aabbaa", 3),
  never_true = spelt("aaabb", "aacba", 3), all_predicted_b = spelt("aabb", "bbbb", 2),
  all_truly_a = spelt("aaaa", "aabb", 2), all_wrong = spelt("aabb", "bbaa", 2),
  all_a = spelt("aaaa", "aaaa", 2)
)

averaged <- c("precision", "recall", "f_meas", "sens", "spec", "sensitivity", "specificity", "ppv",
              "npv", "j_index", "bal_accuracy", "detection_prevalence")
ranked <- c("roc_auc", "pr_auc", "average_precision")
losses <- c("brier_class", "mn_log_loss")

probability_columns <- function(data, event_level = "first") {
  columns <- paste0(".pred_", levels(data$truth))
  if (length(columns) > 2) columns else columns[1 + (event_level == "second")]
}

score <- function(data, name, ...) {
  options <- list(...)
  columns <- ".pred_class"
  if (name %in% c(ranked, losses)) {
    columns <- probability_columns(data, options$event_level %||% "first")
  }
  call <- rlang::call2(name, data, sym("truth"), !!!syms(columns), !!!options, .ns = "yardstick")
  result <- suppressWarnings(eval(call))
  list(name = name, options = options, estimator = result$.estimator, value = result$.estimate)
}

classification <- function(data) {
  each <- function(names, ...) lapply(names, function(name) score(data, name, ...))
  scores <- c(
    each(c("accuracy", "kap", "mcc", averaged, ranked, losses)),
    each("f_meas", beta = 2), each("kap", weighting = "linear"),
    each("kap", weighting = "quadratic"), each("mn_log_loss", sum = TRUE),
    each(averaged, estimator = "macro_weighted"), each(averaged, estimator = "micro")
  )
  scores <- c(scores, if (nlevels(data$truth) == 2) {
    c(each(c(averaged, ranked, "mn_log_loss"), event_level = "second"),
      each(averaged, estimator = "macro"), each(c("ppv", "npv"), prevalence = 0.2))
  } else {
    c(each("roc_auc", estimator = "macro"), each(ranked, estimator = "macro_weighted"))
  })
  list(levels = levels(data$truth), data = data, scores = scores)
}

# JSON has no infinity, so thresholds are written as text.
curve <- function(make, data) {
  make(data, truth, all_of(probability_columns(data))) |>
    mutate(.threshold = sprintf("%.17g", .threshold))
}

tables <- function(data) {
  matrix <- conf_mat(data, truth, .pred_class)
  columns <- probability_columns(data)
  grouped <- data |> mutate(half = rep(c("y", "x"), length.out = n())) |> group_by(half)
  list(
    tidy = tidy(matrix), summary = summary(matrix),
    roc_curve = curve(roc_curve, data), pr_curve = curve(pr_curve, data),
    metrics = metrics(data, truth, .pred_class, all_of(columns)),
    grouped = metric_set(roc_auc, accuracy, kap)(grouped, truth, all_of(columns), estimate = .pred_class)
  )
}

amounts <- tibble(truth = rnorm(40, 10, 3), .pred = truth + rnorm(40, 0.5))

write_reference(list(
  classification = lapply(cases, classification),
  tables = lapply(cases[c("two_tied", "two_untied", "three_tied")], tables),
  regression = list(
    data = amounts, metrics = metrics(amounts, truth, .pred),
    scores = metric_set(rmse, rsq, rsq_trad, mae, mape)(amounts, truth, .pred)
  )
), "scoring")
