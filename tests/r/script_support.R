# What the scripts that translate.py writes need, beyond tidymodels. running.py is its twin.
source("tests/r/common.R")
# Last on the search path, so that it does not mask yardstick's precision and recall.
suppressMessages(library(caret, pos = length(search())))

# R's own parser can be off in the last bit, which is enough to reorder tied neighbours.
read <- function(path, classes = NULL) {
  text <- read.csv(path, check.names = FALSE, colClasses = "character", na.strings = c("NA", ""))
  table <- as_tibble(lapply(text, function(column) {
    if (!all(grepl("^-?[0-9.]+(e[-+]?[0-9]+)?$", na.omit(column)))) return(column)
    as.double(jsonlite::fromJSON(paste0("[", toString(replace_na(column, "null")), "]")))
  }))
  mutate(table, across(all_of(classes), factor))
}

with_levels <- function(data, name, levels) mutate(data, across(all_of(name), \(x) factor(x, levels)))

with_dates <- function(data, name) mutate(data, across(all_of(name), as.Date))

select_columns <- function(data, names) data[names]

each_candidate <- function(workflow, folds, grid, metrics = NULL) {
  scores <- \(row) collect_metrics(fit_resamples(finalize_workflow(workflow, grid[row, ]), folds, metrics = metrics))
  select(bind_rows(lapply(seq_len(nrow(grid)), scores)), -.config)
}

# class::knn's and caret's predictions, in knnframe's columns.
class_knn <- function(..., prob = FALSE) {
  classes <- class::knn(..., prob = prob)
  if (prob) tibble(.pred_class = as.character(classes), prob = attr(classes, "prob")) else classes
}

caret_predict <- function(model, new_data, type = "raw") {
  values <- stats::predict(model, new_data, type = type)
  if (type == "prob") return(setNames(values, paste0(".pred_", model$levels)))
  if (is.factor(values)) tibble(.pred_class = values) else tibble(.pred = unname(values))
}

# A result as a table of plain columns, with row numbers from 0.
as_table <- function(value) {
  rows <- function(numbers) paste(numbers - 1, collapse = " ")
  if (inherits(value, "rset")) {
    bind_cols(as_tibble(as.list(value)[-1]), bind_rows(lapply(value$splits, as_table)))
  } else if (inherits(value, "rsplit")) {
    tibble(training = rows(value$in_id), testing = rows(complement(value)))
  } else if (inherits(value, "initial_validation_split")) {
    tibble(training = rows(sort(value$train_id)), validation = rows(sort(value$val_id)))
  } else if (is.data.frame(value)) {
    mutate(as_tibble(value), across(any_of(".row"), \(row) row - 1))
  } else {
    tibble(value = value)
  }
}

# After a three-way split, R's .row skips the validation rows. knnframe's is a row of the data.
rows_of_all_data <- function(result, split) {
  kept <- setdiff(seq_len(nrow(split$data)), split[["val_id"]])
  result$.predictions[[1]]$.row[] <- kept[result$.predictions[[1]]$.row]
  result
}

# What a script recorded, and why it stopped if it did. A failed resample stops it too.
run_script <- function(script) {
  records <- list()
  record <- function(name, value) records[[name]] <<- lapply(as_table(value), I)
  stop_on_failure <- function(result) {
    if (inherits(result, "tune_results")) {
      notes <- collect_notes(result)
      if (any(notes$type == "error")) stop(notes$note[notes$type == "error"][1])
    }
    result
  }
  environment(script) <- list2env(list(
    record = record,
    predict = \(model, ...) (if (inherits(model, "train")) caret_predict else stats::predict)(model, ...),
    tune_grid = \(...) stop_on_failure(tune::tune_grid(...)),
    fit_resamples = \(...) stop_on_failure(tune::fit_resamples(...)),
    last_fit = \(wf, split, ...) rows_of_all_data(stop_on_failure(tune::last_fit(wf, split, ...)), split)
  ))
  error <- tryCatch({ suppressMessages(suppressWarnings(script())); NULL }, error = conditionMessage)
  list(records = records, error = error)
}
