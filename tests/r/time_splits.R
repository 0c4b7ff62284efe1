# Windows in time, on random indexes. `Rscript tests/r/time_splits.R CASES PATH` makes more cases.
source("tests/r/common.R")
arguments <- commandArgs(trailingOnly = TRUE)
count <- if (length(arguments)) as.integer(arguments[1]) else 80

pick <- function(...) sample(list(...), 1)[[1]]
ends <- function(rows) if (length(rows)) c(min(rows) - 1, length(rows)) else c(0, 0)
lengths_in_seconds <- c(year = 3e7, quarter = 8e6, month = 26e5, week = 6e5, day = 86400, hour = 3600,
                        minute = 60, second = 1)

one_case <- function(seed) {
  set.seed(seed)
  n <- sample(8:30, 1)
  start <- pick(1, 1, 2, 3)
  args <- list(lookback = pick(0, 1, 2, 5, Inf), assess_start = start,
               assess_stop = start + pick(0, 0, 1, 3, Inf), complete = pick(TRUE, FALSE),
               step = pick(1, 1, 2, 3), skip = pick(0, 0, 1, 4))
  case <- list(name = "sliding_window", n = n)
  data <- tibble(row = seq_len(n))
  if (seed %% 5) {
    period <- sample(names(lengths_in_seconds), 1)
    zone <- pick("date", "UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe")
    # The starts lie before 1970, and shortly before clocks change.
    seconds <- pick(-4e7, -20, 1615690000, 1636250000) +
      cumsum(round(sample(c(0, 0.3, 0.6, 1, 2.5), n, TRUE) * lengths_in_seconds[[period]]))
    as_time <- function(x) if (zone == "date") as.Date(x) else as.POSIXct(x, tz = zone)
    data$t <- as_time(if (zone == "date") seconds %/% 86400 else seconds)
    origin <- pick(NULL, NULL, "2019-05-13 00:00:00", "2022-11-30 07:45:10")
    if (zone == "date" && length(origin)) origin <- substr(origin, 1, 10)
    args <- c(args, list(index = "t", period = period, every = pick(1, 1, 2, 3)))
    case <- list(name = "sliding_period", n = n, zone = zone, seconds = seconds, origin = origin)
  }
  origin <- if (length(case$origin)) list(origin = as_time(case$origin))
  made <- do.call(case$name, c(list(data), args, origin))
  rows <- lapply(made$splits, function(s) c(ends(analysis(s)$row), ends(assessment(s)$row)))
  prop <- pick(0.75, 0.29, 0.7, 0.9)
  c(case, list(args = args, ids = I(made$id), rows = rows, prop = prop,
               first_part = nrow(training(initial_time_split(data, prop)))))
}

values <- lapply(seq_len(count), one_case)
if (length(arguments)) write_json_exactly(values, arguments[2]) else write_reference(values, "time_splits")
