# Writes the files that tests/reading/test_r_files.py reads. Run it from the project's root.
folder <- "tests/reading/written_by_r"
dir.create(folder, showWarnings = FALSE)
setwd(folder)

kelp <- data.frame(
  depth = c(1239.5, NA, -0.25),
  count = c(3L, 14L, NA),
  ok = c(TRUE, NA, FALSE),
  site = c("\u00cele, \"Rouge\"", NA, "NA"),
  code = c("1.1", "1.10", "2"),
  kind = factor(c("red", "brown", NA), levels = c("red", "green", "brown")),
  size = factor(c("small", "large", "small"), levels = c("small", "large"), ordered = TRUE),
  day = as.Date(c("2024-01-31", NA, "1969-12-31")),
  at = as.POSIXct(c("2024-07-01 08:30:00", NA, "2024-01-01 00:00:01"), tz = "Europe/Paris"),
  row.names = c("north", "mid bay", "south")
)
for (how in c("gzip", "bzip2", "xz")) {
  saveRDS(kelp, paste0(how, ".rds"), compress = how)
  save(kelp, file = paste0(how, ".rda"), compress = how)
}
saveRDS(kelp, "plain.rds", compress = FALSE)
saveRDS(kelp, "ascii.rds", ascii = TRUE)
save(kelp, file = "version2.RData", version = 2)
write.csv(kelp, "write.csv")
write.csv2(kelp, "write2.csv")
# R leaves times unquoted, so that not even R can read them from between spaces.
write.table(kelp[names(kelp) != "at"], "table.txt")
write.table(kelp, "table.tsv", sep = "\t")

latin <- iconv("caf\u00e9", "UTF-8", "latin1")
grid <- matrix(c(1.5, 2, NA, 4), 2, dimnames = list(c("a", "b"), c("x", "y")))
study <- list(x = matrix(1:4, 2), y = factor(c("b", "a")), more = list(table = kelp))
tidy <- tibble::tibble(
  n = 1:2, text = c(latin, ""), level = factor(c(latin, NA)), spelt = as.character(c(7L, NA)),
  scaled = scale(c(1, 3), scale = FALSE), wait = as.difftime(c(1.5, NA), units = "mins"),
  pair = grid
)
subset <- data.frame(x = c(5, 6, 7))[c(3, 1), , drop = FALSE]
nested <- tibble::tibble(parts = list(1, 2:3))
cube <- array(1:8, c(2, 2, 2))
save(grid, study, tidy, subset, nested, cube, file = "several.RData")

# Loading the promise in R, or calling the function, would stop with an error.
helper <- function() stop("run")
delayedAssign("promise", stop("run"))
save(helper, subset, file = "code.RData")
save(promise, file = "promise.RData", eval.promises = FALSE)
saveRDS(1:2000000000, "sequence.rds")

# R keeps sequences, and numbers made text, in a short form.
compact <- data.frame(
  rank = 3:1, big = (3e9 + 2):3e9, whole = as.character(99999:100001),
  real = as.character(c(1e5, 1 / 3, -Inf)), row.names = c("1", "2", "3")
)
spss <- c("haven_labelled_spss", "haven_labelled", "vctrs_vctr")
survey <- tibble::new_tibble(list(
  score = structure(c(1, -99, 500, NA), na_values = -99, na_range = c(400, Inf), class = spss),
  reply = structure(c("a", "x", "b", NA), na_values = "x", class = spss)
))
period <- data.frame(wait = lubridate::hm("1:30"))
pst <- data.frame(at = .POSIXct(0, "PST"))
local <- data.frame(at = .POSIXct(0, ""))
save(compact, survey, period, pst, local, file = "classes.RData")
