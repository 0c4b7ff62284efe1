# Linear regression, logistic regression and the null model.
source("tests/r/common.R")

penguins <- bundled("penguins") |>
  drop_na() |>
  mutate(late = year > 2007, bill_sum = bill_len + bill_dep, constant = 3)
shown <- c(1, 2, 100, 200, 333)

summarise_fit <- function(spec, outcome, predictors, rows = nrow(penguins)) {
  data <- head(penguins, rows)
  if (spec$mode == "classification") data[[outcome]] <- factor(data[[outcome]])
  fitted <- fit(spec, reformulate(c("1", predictors), outcome), data)
  new <- data[pmin(shown, rows), ]
  type <- if (spec$mode == "classification") "prob" else "numeric"
  suppressWarnings(list(
    outcome = outcome, predictors = I(predictors), rows = rows,
    tidy = lapply(tidy(fitted), I),
    # broom cannot tidy the limits of a lone intercept, so these come from confint itself.
    limits = lapply(c(0.95, 0.8), function(level) {
      matrix(suppressMessages(confint(fitted$fit, level = level)), ncol = 2)
    }),
    glance = glance(fitted),
    predictions = predict(fitted, new, type = type)
  ))
}

cases <- list(
  numbers = c("bill_len", "bill_dep"),
  text = c("island", "bill_len", "late", "species"),
  collinear = c("bill_len", "constant", "bill_dep", "bill_sum", "flipper_len"),
  intercept = character(0)
)
linear <- lapply(cases, function(x) summarise_fit(linear_reg(), "body_mass", x))
linear$wide <- summarise_fit(linear_reg(), "body_mass", c(cases$numbers, "flipper_len"), 3)
logistic <- lapply(cases, function(x) summarise_fit(logistic_reg(), "sex", x))
logistic$small <- summarise_fit(logistic_reg(), "sex", cases$numbers, 20)

odds <- fit(logistic_reg(), sex ~ bill_len + bill_dep, mutate(penguins, sex = factor(sex)))
classes <- fit(null_model("classification"), species ~ bill_len, mutate(penguins, species = factor(species)))
amounts <- fit(null_model("regression"), body_mass ~ bill_len, penguins)

write_reference(list(
  shown = shown - 1, linear = linear, logistic = logistic,
  odds = tidy(odds, exponentiate = TRUE, conf.int = TRUE),
  null = list(
    class = as.character(predict(classes, penguins[1, ])$.pred_class),
    shares = unlist(predict(classes, penguins[1, ], type = "prob"), use.names = FALSE),
    mean = predict(amounts, penguins[1, ])$.pred
  )
), "rivals")
