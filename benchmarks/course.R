# Runs class::knn or caret::train on the table from standard input. Prints answers and seconds.
suppressPackageStartupMessages(library(caret))
table <- read.csv(file("stdin"))
table$y <- factor(table$y)
runs <- list(
  knn = function(table) {
    x <- as.matrix(table[names(table) != "y"])
    first <- seq_len(nrow(table) / 2)
    as.integer(as.character(class::knn(x[first, ], x[-first, ], table$y[first], k = 5)))
  },
  train = function(table) train(y ~ ., table, method = "knn")$results$Accuracy
)
run <- runs[[commandArgs(TRUE)[1]]]
invisible(run(head(table, 100)))  # loads what the timed run needs
set.seed(1)
seconds <- system.time(answer <- run(table))[["elapsed"]]
write.csv(data.frame(answer, seconds), row.names = FALSE)
