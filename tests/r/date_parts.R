# step_date on dates and times around the ends of years, leap days and changes of the clocks.
# All are after 1970: before then, R gives a date-time the next day of the week.
source("tests/r/common.R")
set.seed(1)
seconds <- c(as.numeric(as.POSIXct(c("1999-12-31 23:59:59", "2000-02-29 12:00:00", "2020-12-31 23:30:00",
                                     "2021-01-01 03:00:00", "2021-03-14 07:30:00", "2021-11-07 06:30:00"), tz = "UTC")),
             NA, round(runif(13, 1e5, 2e9)))
features <- c("week", "year", "doy", "decimal", "semester", "quarter", "dow", "month", "mday")
arguments <- list(list(keep_original_cols = TRUE), list(features = features, label = FALSE),
                  list(features = c("month", "dow"), abbr = FALSE, keep_original_cols = FALSE))

one_case <- function(zone, args) {
  t <- if (zone == "date") as.Date(seconds %/% 86400) else as.POSIXct(seconds, tz = zone)
  r <- recipe(y ~ ., tibble(t = t, s = rev(t), y = 1))
  prepared <- prep(do.call(step_date, c(list(r, "t", "s"), args)))
  baked <- bake(prepared, NULL)
  list(zone = zone, args = args, names = names(baked), columns = select(baked, starts_with("t_")),
       levels = lapply(Filter(is.factor, baked), levels), tidy = select(tidy(prepared, 1), -id))
}

cases <- lapply(c("date", "UTC", "America/New_York", "Asia/Kolkata"),
                function(zone) lapply(arguments, one_case, zone = zone))
write_reference(list(seconds = seconds, cases = do.call(c, cases)), "date_parts")
