# kknn, parsnip and caret on small tables with many ties.
# With arguments, writes that many tables to another file: Rscript tests/r/r_engines.R 500 out.json
source("tests/r/common.R")
suppressPackageStartupMessages(library(kknn))

arguments <- commandArgs(trailingOnly = TRUE)
tables <- if (length(arguments)) as.integer(arguments[1]) else 24
kernels <- c("rectangular", "triangular", "epanechnikov", "biweight", "triweight", "cos", "inv",
             "gaussian", "rank", "optimal")

column_makers <- list(
  counts = function(n) sample(0:4, n, TRUE) + 0,
  tenths = function(n) round(rnorm(n, 5, 0.5), 1),
  sorted = function(n) sort(round(runif(n, 0, 3), 1)),
  wide = function(n) round(rnorm(n, 0, 100), 2),
  near = function(n) sample(1:3, n, TRUE) + sample(0:3, n, TRUE) * 2e-5,
  text = function(n) factor(sample(c("u", "v", "w"), n, TRUE), c("u", "v", "w")),
  spare = function(n) factor(sample(c("u", "w", "x"), n, TRUE), c("t", "u", "v", "w", "x")),
  flag = function(n) runif(n) < 0.4,
  constant = function(n) rep(0.1, n)
)
outcome_makers <- list(
  function(n) factor(sample(rep_len(c("a", "b"), n))),
  function(n) factor(sample(rep_len(c("a", "b", "c", "d"), n))),
  function(n) sample(0:40, n, TRUE) / 4
)

make_table <- function(number) {
  set.seed(number)
  n <- sample(c(8, 12, 20, 35, 36, 60, 116, 130, if (length(arguments)) c(400, 1500, 4500)), 1)
  new_rows <- if (length(arguments)) 25 else 6
  kinds <- sample(names(column_makers), sample(1:4, 1), TRUE, c(4, 4, 2, 1, 2, 2, 1, 1, 1))
  x <- as.data.frame(lapply(setNames(kinds, make.unique(kinds)), \(kind) column_makers[[kind]](n + new_rows)))
  new <- sample(n + new_rows, new_rows)
  train <- x[-new, , drop = FALSE]
  train$y <- outcome_makers[[number %% 3 + 1]](n)
  list(train = train, new = x[new, , drop = FALSE])
}

answers <- function(estimate, probabilities) {
  if (!is.factor(estimate)) return(list(estimate = estimate))
  list(estimate = as.integer(estimate) - 1L, probabilities = unname(t(as.matrix(probabilities))))
}

kknn_case <- function(table, kernel, power) {
  n <- nrow(table$train)
  # R loses the last row at k = n, unless the power is 2.
  ks <- c(1:6, 9, 10, 16, 17, 25, 57, 58, if (n < 200) c(n - 2, n - 1, if (power == 2) n))
  k <- sample(ks[ks < n + (power == 2)], 1)
  fit <- kknn(y ~ ., table$train, table$new, k = k, kernel = kernel, distance = power)
  # R shrinks a regression towards 0 when the weights add up to less than 1e-6. Undo that.
  if (is.numeric(table$train$y)) fit$fitted.values <- fit$fitted.values / pmin(rowSums(fit$W) / 1e-6, 1)
  c(list(k = k, kernel = kernel, power = power, rows = if (k <= 10 || length(arguments)) matrix(fit$C - 1L, ncol = k)),
    answers(fit$fitted.values, fit$prob))
}

knn3_case <- function(table, k) {
  if (!is.factor(table$train$y)) {
    return(list(k = k, estimate = predict(caret::knnreg(y ~ ., table$train, k = k), table$new)))
  }
  fit <- caret::knn3(y ~ ., table$train, k = k)
  probabilities <- predict(fit, table$new)
  set.seed(k)
  c(list(k = k), answers(predict(fit, table$new, type = "class"), probabilities), next_uniform = runif(1))
}

random_table <- function(number) {
  table <- make_table(number)
  power <- c(2, 1, 2, 0.5, 1.5, 2, 3)[number %% 7 + 1]
  table$kknn <- lapply(c(kernels, "rectangular", "optimal"), \(kernel) kknn_case(table, kernel, power))
  # R gives up at 999 tied rows.
  if (nrow(table$train) < 900) table$knn3 <- lapply(c(1, 2, 4, 7), \(k) knn3_case(table, k))
  table$levels <- lapply(Filter(is.factor, table$train), levels)
  table
}

# Every fifth row is new. Rounded measurements make the last bit of the scaling matter.
parsnip_case <- function(name, predictors, outcome, k, kernel) {
  data <- na.omit(bundled(name))[c(predictors, outcome)] |> mutate(across(where(is.character), factor))
  new <- seq(1, nrow(data), 5)
  mode <- if (is.factor(data[[outcome]])) "classification" else "regression"
  spec <- nearest_neighbor(mode, neighbors = !!k, weight_func = !!kernel)
  fit <- fit(spec, reformulate(predictors, outcome), data[-new, ])
  c(list(data = name, predictors = I(predictors), outcome = outcome, k = k, kernel = kernel),
    answers(predict(fit, data[new, ])[[1]], if (mode == "classification") predict(fit, data[new, ], "prob")))
}

# The first and the last voters are at the two ends of the kernel.
weights_case <- function(kernel) {
  train <- data.frame(x = c(0:38, 38), y = 1)
  drop(kknn(y ~ x, train, data.frame(x = 0), k = 39, kernel = kernel)$W)
}

sepals <- c("Sepal.Length", "Sepal.Width")
values <- list(
  weights = lapply(setNames(kernels, kernels), weights_case),
  tables = lapply(seq_len(tables), random_table),
  parsnip = list(
    parsnip_case("iris", sepals, "Species", 4, "rectangular"),
    parsnip_case("iris", sepals, "Species", 15, "optimal"),
    parsnip_case("iris", sepals, "Species", 50, "optimal"),
    parsnip_case("iris", c(sepals, "Species"), "Petal.Length", 9, "optimal"),
    parsnip_case("penguins", c("bill_len", "bill_dep"), "sex", 20, "optimal"),
    parsnip_case("penguins", c("flipper_len", "island", "species"), "sex", 7, "triangular")
  )
)
if (length(arguments)) write_json_exactly(values, arguments[2]) else write_reference(values, "r_engines")
