# Writes each table that the arguments describe as a CSV file with the outcome `y`.
# Arguments: the folder, the most rows, and then name:package:data set:outcome for each table.
arguments <- commandArgs(trailingOnly = TRUE)
most_rows <- as.integer(arguments[2])

for (table in strsplit(arguments[-(1:2)], ":")) {
  rows <- as.data.frame(getExportedValue(table[2], table[3]))
  rows <- Filter(function(column) !inherits(column, "Date"), rows)
  colnames(rows)[match(table[4], colnames(rows))] <- "y"
  rows <- subset(rows, !is.na(y))
  set.seed(1)
  kept <- if (nrow(rows) > most_rows) sample.int(nrow(rows), most_rows) else seq_len(nrow(rows))
  path <- file.path(arguments[1], paste0(table[1], ".csv"))
  write.csv(rows[kept, ], path, na = "", row.names = FALSE)
}
