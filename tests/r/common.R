# Shared by the scripts in this folder. Run each from the repository root: Rscript tests/r/<area>.R
suppressPackageStartupMessages(library(tidymodels))

# Every number is a double, as it is after readr::read_csv.
read_table <- function(path) {
  table <- read.csv(path, check.names = FALSE, na.strings = c("NA", ""))
  as_tibble(lapply(table, function(column) if (is.integer(column)) as.double(column) else column))
}

bundled <- function(name) read_table(file.path("knnframe", "datasets", "data", paste0(name, ".csv")))

write_json_exactly <- function(values, path) {
  jsonlite::write_json(values, path, digits = I(17), auto_unbox = TRUE, na = "null", null = "null",
                       dataframe = "columns")
}

write_reference <- function(values, area) {
  write_json_exactly(values, file.path("tests", "r", "reference", paste0(area, ".json")))
}
