# knn.cv, knn.reg and train.kknn, on small tables with many ties.
# With arguments, writes that many tables to another file: Rscript tests/r/left_out.R 300 out.json
source("tests/r/common.R")
suppressPackageStartupMessages(library(kknn))

arguments <- commandArgs(trailingOnly = TRUE)
kernels <- c("rectangular", "triangular", "epanechnikov", "biweight", "triweight", "cos", "inv",
             "gaussian", "rank", "optimal")
column_makers <- list(
  function(n) sample(0:4, n, TRUE) + 0,
  function(n) round(rnorm(n, 5, 0.5), 1),
  function(n) sample(1:3, n, TRUE) + sample(0:3, n, TRUE) * 2e-5,
  function(n) round(rnorm(n, 0, 100), 2)
)

random_table <- function(number) {
  set.seed(number)
  n <- sample(c(12, 25, 60, if (length(arguments)) c(150, 700)), 1)
  x <- data.frame(a = sample(column_makers, 1)[[1]](n), b = sample(column_makers, 1)[[1]](n))
  classes <- factor(sample(rep_len(c("p", "q", "r")[1:(2 + number %% 2)], n)))
  amounts <- sample(0:40, n, TRUE) / 4
  group <- factor(sample(rep_len(c("u", "v", "w"), n)))
  smooth <- round(rnorm(n), 6)

  knn_cv <- lapply(c(1, 2, 4, 11), function(k) {
    set.seed(k)
    voted <- class::knn.cv(x, classes, k = k, prob = TRUE)
    list(k = k, class = as.character(voted), prob = attr(voted, "prob"), next_uniform = runif(1))
  })
  formula <- c("classes ~ a + b", "amounts ~ a + b", "classes ~ a + group")[number %% 3 + 1]
  # R shrinks a regression towards 0 when the weights add up to less than 1e-6, as these two can.
  usable <- setdiff(kernels, if (startsWith(formula, "amounts")) c("biweight", "triweight"))
  settings <- list(kmax = sample(c(3, 7, 10), 1), distance = sample(c(2, 2, 1), 1),
                   kernel = unique(c(sample(usable, 2), "rectangular", "optimal")))
  data <- data.frame(x, group, classes, amounts)
  model <- do.call(train.kknn, c(list(as.formula(formula), data), settings))
  errors <- if (model$response == "nominal") list(misclass = c(model$MISCLASS)) else
    list(mean_abs = c(model$MEAN.ABS), mean_squ = c(model$MEAN.SQU))
  list(
    data = data.frame(data, smooth), knn_cv = knn_cv,
    knn_reg = list(left_out = FNN::knn.reg(cbind(smooth, x$a), y = amounts, k = 3)$pred,
                   new = FNN::knn.reg(matrix(smooth), matrix(c(-1, 0.1)), amounts, k = 5)$pred),
    train_kknn = list(formula = formula, settings = settings, errors = errors,
                      best = model$best.parameters, predicted = as.vector(predict(model, data[1:5, ])))
  )
}

values <- lapply(seq_len(if (length(arguments)) as.integer(arguments[1]) else 9), random_table)
if (length(arguments)) write_json_exactly(values, arguments[2]) else write_reference(values, "left_out")
