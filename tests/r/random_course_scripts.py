"""Random scripts of the courses that use `class::knn` or `caret::train`.

Not drawn, because knnframe refuses them: a K above the number of rows, and missing values.
"""

from tests.r.random_scripts import ScriptWriter, call


class CourseWriter(ScriptWriter):
    """Two calls after one seed, so that the second shows where the first left the stream."""

    def lines(self, path):
        yield from self.reading(path)
        yield "data = data.drop_nulls()"
        yield f"kf.set_seed({self.rng.integers(100_000)})"
        yield f"split = kf.initial_split(data, strata={self.table.outcome!r})"
        yield "train = split.training()"
        yield "test = split.testing()"
        for name in ("first", "second"):
            uses_knn = self.table.classes and self.chance(0.35)
            yield from self.knn(name) if uses_knn else self.train(name)
        yield "yield 'next uniform', kf.runif(1)"

    def knn(self, name):
        chosen = self.some(self.table.numbers, 1, 3)
        rows = [f"select_columns({part}, {chosen})" for part in ("train", "test")]
        classes = f"train[{self.table.outcome!r}]"
        k, prob = self.pick(1, 2, 3, 4, 6, 10, 25), self.pick(None, True)
        yield f"yield '{name} knn', {call('kf.knn', *rows, classes, k=k, prob=prob)}"

    def train(self, name):
        table = self.table
        rivals = {0: ["lm", "glm"], 2: ["glm"]}.get(table.classes, [])
        method = self.pick(*["knn"] * 4, *rivals)
        metrics = ["Accuracy", "Kappa"] if table.classes else ["RMSE", "Rsquared", "MAE"]
        summary = {}
        if table.classes == 2 and self.chance(0.5):
            metrics = ["ROC", "ROC", "Sens", "Spec"]
            # caret gives probabilities only for classes that are legal names.
            if all(level.isalpha() for level in table.frame[table.outcome]):
                summary = {"class_probs": True, "summary_function": "twoClassSummary"}
            else:
                metrics = ["Accuracy"]
        options = {
            "method": method,
            "pre_process": self.pick(
                None, ["center", "scale"], ["scale", "center"], "range", "scale"
            ),
            "metric": self.pick(None, *metrics),
        }
        if method == "knn" and self.chance(0.6):
            options["tune_grid"] = {"k": self.some(range(1, 13), 1, 4)}
        else:
            options["tune_length"] = self.pick(None, 1, 2, 5)
        predictors = self.some([*table.numbers, *table.texts], 1, 4)
        formula = f"{table.outcome} ~ {' + '.join(predictors)}"
        control = f"tr_control={self.control(summary)}"
        yield f"model = {call('kf.train', repr(formula), 'train', control, **options)}"
        yield f"yield '{name} results', model.results"
        yield f"yield '{name} best', model.best_tune"
        if table.classes and self.chance(0.5):
            yield f"yield '{name} probabilities', model.predict(test, type='prob')"
        yield f"yield '{name} predictions', model.predict(test)"

    def control(self, summary):
        schemes = [
            {"method": "boot", "number": self.pick(None, 1, 4, 4)},
            {"method": "cv", "number": self.pick(None, 2, 5)},
            {"method": "repeatedcv", "number": 3, "repeats": self.pick(2, 3)},
            {"method": "LGOCV", "number": 4, "p": self.pick(None, 0.6)},
        ]
        return call("kf.train_control", **self.pick(*schemes * 2, {"method": "LOOCV"}), **summary)
