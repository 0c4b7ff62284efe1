# Parameters and grids. `Rscript tests/r/grids.R ROUNDS PATH` makes more cases.
source("tests/r/common.R")
arguments <- commandArgs(trailingOnly = TRUE)
rounds <- if (length(arguments)) as.integer(arguments[1]) else 1

defaults <- grid_regular(neighbors(), dist_power(), threshold(), levels = 2)
steps <- grid_regular(over_ratio(), under_ratio(), freq_cut(), unique_cut(), num_comp(c(1, 4)), levels = 2)
mixed <- grid_regular(neighbors(c(2, 9)), weight_func(), dist_power(c(0.5, 3)), levels = c(3, 12, 4))

regular <- list()
for (high in c(10, 15, 50, 99, 200, 100 + seq_len(rounds))) for (levels in c(1, 3, 5, 10, 15, 50))
  regular <- c(regular, list(list(
    high = high, levels = levels,
    values = I(grid_regular(neighbors(c(1, high)), levels = levels)$neighbors))))

random <- lapply(seq_len(4 * rounds), function(seed) {
  set.seed(seed)
  grid <- grid_random(neighbors(c(3, 40)), weight_func(), dist_power(), size = 6)
  list(seed = seed, grid = grid, after = runif(1))
})

# What tune_grid(grid = size) tries for one argument of the model.
spec <- nearest_neighbor("regression", neighbors = tune(), weight_func = tune(), dist_power = tune())
marked <- extract_parameter_set_dials(spec)
integer <- list()
for (round in seq_len(rounds)) for (id in marked$id) for (size in c(1, 2, 5, 10, 20, 60)) {
  seed <- length(integer) + 1
  set.seed(seed)
  grid <- grid_space_filling(marked[marked$id == id, ], size = size)
  integer <- c(integer, list(list(seed = seed, id = id, size = size, values = I(grid[[1]]), after = runif(1))))
}

set.seed(1)
folds <- vfold_cv(mtcars, 2)
whole_runs <- lapply(c(1, 4, 10), function(size) {
  set.seed(size)
  results <- tune_grid(nearest_neighbor("regression", neighbors = tune()), mpg ~ wt, folds, grid = size)
  list(size = size, values = I(unique(collect_metrics(results)$neighbors)), after = runif(1))
})

values <- list(defaults = defaults, steps = steps, mixed = mixed, regular = regular, random = random,
               integer = integer, whole_runs = whole_runs)
if (length(arguments)) write_json_exactly(values, arguments[2]) else write_reference(values, "grids")
