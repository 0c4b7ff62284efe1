# Draws, means and standard deviations. `Rscript tests/r/stream.R ROUNDS PATH` makes more cases.
source("tests/r/common.R")
arguments <- commandArgs(trailingOnly = TRUE)
rounds <- if (length(arguments)) as.integer(arguments[1]) else 1

# Depends on every value and on their order.
checksum <- function(x) sum((x %% 9973) * (seq_along(x) %% 9967))

draw_case <- function(seed, n, size, replace, weights = "none") {
  prob <- switch(weights, none = NULL, equal = rep(1, n), tied = seq_len(n) %% 4,
                 distinct = (seq_len(n) * 37) %% 1009 + 1)
  set.seed(seed)
  drawn <- sample(n, size, replace, prob) - 1
  list(seed = seed, n = n, size = size, replace = replace, weights = weights,
       first = I(head(drawn, 3)), checksum = checksum(drawn), after = runif(1))
}

draws <- list()
for (round in seq_len(rounds)) {
  for (n in c(1, 2, 10, 333, 1024, 1025, 5000, 32768, 32769, 70000))
    for (size in unique(c(1, ceiling(n / 3), n))) for (replace in c(FALSE, TRUE))
      draws <- c(draws, list(draw_case(length(draws) - 20, n, size, replace)))
  for (n in c(1e7, 1e7 + 1, 2^31 + 5, 1e12)) for (replace in c(FALSE, TRUE))
    draws <- c(draws, list(draw_case(length(draws), n, 20000, replace)))
  for (n in c(2, 7, 200, 201, 600)) for (weights in c("equal", "tied", "distinct"))
    for (size in unique(c(1, n %/% 2))) for (replace in c(FALSE, TRUE))
      draws <- c(draws, list(draw_case(length(draws), n, size, replace, weights)))
}

for (size in c(1500, 5000)) for (replace in c(FALSE, TRUE))
  draws <- c(draws, list(draw_case(length(draws), 5000, size, replace, "equal")))

set.seed(5)
continuous <- list(runif = runif(20, -2, 7), fixed = c(runif(2, 3, 3), rnorm(2, 3, 0)),
                   rnorm = rnorm(200, 10, 0.3), after = runif(1))

# The tests rebuild each column from its seed.
moments_case <- function(seed) {
  set.seed(seed)
  n <- sample(c(20, 50, 150, 333, 1000, 2000), 1)
  shape <- c("decimals", "normal", "offset", "counts", "normalised")[seed %% 5 + 1]
  x <- rnorm(n)
  x <- switch(shape, normal = x, offset = x + 1e9, counts = floor(x * 3), floor(x * 55 + 440) / 10)
  learn <- function(x) tidy(prep(step_normalize(recipe(~ x, tibble(x)), x, id = "x")), 1)$value
  if (shape == "normalised") x <- (x - learn(x)[1]) / learn(x)[2]
  learned <- unname(learn(x))
  stopifnot(learned[2] == sd(x), learned[1] == colMeans(cbind(x)))
  list(seed = seed, shape = shape, mean = learned[1], sd = learned[2])
}

set.seed(6)
vectors <- list(runif = runif(7, c(0, 5, -1), c(5, 9)), rnorm = rnorm(7, c(0, 100), c(1, 0, 3)),
                longer = rnorm(2, 1:5), after = runif(1))

slice_case <- function(seed) {
  set.seed(seed)
  pick <- function(...) sample(list(...), 1)[[1]]
  args <- c(pick(list(n = pick(0, 1, 4, 30, -2, -30)), list(prop = pick(0.1, 0.5, 1, 1.3, -0.3, -2))),
            list(replace = pick(TRUE, FALSE)), pick(NULL, list(by = "g"), list(by = c("h", "g"))),
            pick(NULL, list(weight_by = "w")))
  data <- tibble(row = 0:22, g = c("b", "a", NA, "b")[row %% 4 + 1], h = row %% 2, w = row %% 3 + 1)
  set.seed(seed)
  drawn <- do.call(slice_sample, c(list(data), modifyList(args, list(weight_by = if (length(args$weight_by)) quote(w)))))
  list(seed = seed, args = args, rows = I(drawn$row), after = runif(1))
}

values <- list(draws = draws, continuous = continuous, vectors = vectors,
               slices = lapply(seq_len(60 * rounds), slice_case), moments = lapply(seq_len(200 * rounds), moments_case))
if (length(arguments)) write_json_exactly(values, arguments[2]) else write_reference(values, "stream")
