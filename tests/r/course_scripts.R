# Written from course_scripts.py by `python -m tests.r.render`. Make changes there.
source("tests/r/script_support.R")
scripts <- list()

scripts$class_knn_on_sepals <- function() {
  # An even K and three classes, so that many votes are tied.
  data <- read("knnframe/datasets/data/iris.csv", classes = "Species")
  set.seed(1)
  split <- initial_split(data, prop = 0.6)
  training <- split |> training()
  known <- select_columns(training, c("Sepal.Length", "Sepal.Width"))
  new <- select_columns(split |> testing(), c("Sepal.Length", "Sepal.Width"))
  record("one neighbour", class_knn(known, new, training[["Species"]]))
  record("two", class_knn(known, new, training[["Species"]], k = 2, prob = TRUE))
  record("all of them", class_knn(known, new, training[["Species"]], k = 90))
  record("next uniform", runif(1))
}

scripts$train_with_each_scheme <- function() {
  # One seed for all, so that each call must leave the stream where caret does.
  data <- read("knnframe/datasets/data/iris.csv", classes = "Species")
  formula <- Species ~ Sepal.Length + Sepal.Width
  set.seed(2)
  model <- train(formula, data, method = "knn")
  record("boot", model$results)
  control <- trainControl("cv", number = 5)
  model <- train(formula, data, method = "knn", trControl = control, tuneGrid = data.frame(k = c(6, 2, 4)))
  record("cv", model$results)
  record("predictions", model |> predict(data |> head(70)))
  control <- trainControl("repeatedcv", number = 3, repeats = 2)
  model <- train(formula, data, method = "knn", trControl = control, preProcess = "range")
  record("repeatedcv", model$results)
  control <- trainControl("LGOCV", number = 4, p = 0.6)
  model <- train(formula, data, method = "knn", trControl = control, metric = "Kappa", tuneLength = 5)
  record("LGOCV", model$results)
  record("best", model$bestTune)
  control <- trainControl("LOOCV")
  model <- train(formula, data, method = "knn", trControl = control, tuneGrid = data.frame(k = c(2, 4)))
  record("LOOCV", model$results)
  record("next uniform", runif(1))
}

scripts$train_two_classes <- function() {
  # Text predictors, whose dummies are scaled too.
  data <- read("knnframe/datasets/data/penguins.csv", classes = "sex") |> drop_na()
  formula <- sex ~ island + flipper_len + species
  control <- trainControl("cv", number = 4, classProbs = TRUE, summaryFunction = twoClassSummary)
  steps <- c("center", "scale")
  set.seed(3)
  model <- train(formula, data, method = "knn", trControl = control, preProcess = steps, metric = "ROC")
  record("knn", model$results)
  record("probabilities", model |> predict(data |> head(12), type = "prob"))
  model <- train(formula, data, method = "glm", trControl = control, metric = "ROC")
  record("glm", model$results)
  record("glm's parameter", model$bestTune)
  record("next uniform", runif(1))
}

scripts$train_regressions <- function() {
  # The folds are stratified by bins of the outcome.
  data <- read("knnframe/datasets/data/penguins.csv") |> drop_na()
  formula <- body_mass ~ flipper_len + sex
  control <- trainControl("cv", number = 4)
  set.seed(4)
  model <- train(formula, data, method = "knn", trControl = control, preProcess = "scale", metric = "MAE")
  record("knn", model$results)
  record("best", model$bestTune)
  model <- train(formula, data, method = "lm", trControl = control)
  record("lm", model$results)
  record("predictions", model |> predict(data |> head(5)))
  record("next uniform", runif(1))
}

write_reference(lapply(scripts, run_script), "course_scripts")
