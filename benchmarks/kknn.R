# Tunes kknn on the table from standard input, and prints the metrics with the seconds taken.
suppressPackageStartupMessages({library(tidymodels); library(kknn)})
table <- read.csv(file("stdin")) |> mutate(y = factor(y))
set.seed(1)
folds <- get(commandArgs(TRUE)[1])(table, 10)
run <- function(folds, neighbors) {
  rec <- recipe(y ~ ., table) |> step_normalize(all_numeric_predictors())
  workflow(rec, nearest_neighbor("classification", neighbors = tune())) |>
    tune_grid(folds, grid = tibble(neighbors), metrics = metric_set(accuracy, roc_auc)) |>
    collect_metrics()
}
invisible(run(vfold_cv(table, 2), 1:2))  # loads what the timed run needs
seconds <- system.time(metrics <- run(folds, 1:50))[["elapsed"]]
write.csv(tibble(mean = metrics$mean, seconds), row.names = FALSE)
