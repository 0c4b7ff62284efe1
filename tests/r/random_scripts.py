"""Random whole scripts: one seed, then split, recipe, folds, tune, select and last fit.

What knnframe leaves R on by design is not drawn: incomplete rows that reach a model, K near n,
0/1 outcomes, brier_class for the second level, no grid, an integer grid for several parameters,
and steps whose result in a fold depends on a draw or on the batch.
"""

from knnframe.models.knn.kernels import KERNELS
from tests.r.random_data import draw_table, in_time_order

NUMERIC, NOMINAL = "kf.all_numeric_predictors()", "kf.all_nominal_predictors()"
PREDICTORS = "kf.all_predictors()"
KERNEL_NAMES = tuple(KERNELS)
CLASS_METRICS = (
    *("accuracy", "kap", "sens", "spec", "ppv", "npv", "mcc", "j_index", "bal_accuracy"),
    *("detection_prevalence", "precision", "recall", "f_meas", "roc_auc", "pr_auc"),
    *("average_precision", "mn_log_loss", "brier_class"),
)
NUMERIC_METRICS = ("rmse", "rsq", "mae", "mape", "rsq_trad")
DATE_FEATURES = ("dow", "month", "year", "doy", "week", "quarter", "semester")


def call(name, *arguments, **options):
    """The source of a call. Arguments are source; options are values, left out if None."""
    named = (f"{key}={value!r}" for key, value in options.items() if value is not None)
    return f"{name}({', '.join([*filter(None, arguments), *named])})"


class ScriptWriter:
    """Draws one script. `tuned` holds the values and the range of each argument marked so far."""

    def __init__(self, rng):
        self.rng = rng
        self.table = draw_table(rng, self.pick(0, 0, 2, 2, 2, 3, 4))
        rivals = {0: ["linear_reg"] * 2, 2: ["logistic_reg"] * 2}.get(self.table.classes, [])
        self.model = self.pick(*["nearest_neighbor"] * 9, *rivals, "null_model")
        self.tuned = {}
        self.has_threshold = (
            self.table.classes == 2 and self.model != "null_model" and self.chance(0.5)
        )

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def chance(self, share):
        return self.rng.random() < share

    def some(self, options, least, most):
        size = self.rng.integers(least, min(most, len(options)) + 1)
        return [options[at] for at in self.rng.choice(len(options), size, replace=False)]

    def argument(self, name, values, limits, share, id=None):
        """`name=` one of `values`, or else marked for tuning."""
        # R cannot finalize a workflow that has a null model.
        is_open = self.model != "null_model" and len(self.tuned) < 2
        if not self.chance(share) or not is_open or (id or name) in self.tuned:
            return f"{name}={self.pick(*values)!r}"
        self.tuned[id or name] = self.some(values, 2, 3), f"kf.{name}({limits!r})"
        return f"{name}=kf.tune({id!r})" if id else f"{name}=kf.tune()"

    def source(self, path):
        """A function `script` that reads the table from `path`."""
        return "def script():\n" + "".join(f"    {line}\n" for line in self.lines(path))

    def reading(self, path):
        table = self.table
        yield f"data = {call('read', repr(path), classes=table.outcome if table.classes else None)}"
        for name in [*table.texts, *([table.outcome] if table.classes else [])]:
            if self.chance(0.2):
                levels = table.frame[name].drop_nulls().unique(maintain_order=True).to_list()
                yield f"data = with_levels(data, {name!r}, {levels})"

    def lines(self, path):
        if self.chance(0.3):
            self.table = in_time_order(self.rng, self.table)
        table = self.table
        yield from self.reading(path)
        if table.has_days:
            yield "data = with_dates(data, 'day')"
        has_recipe = self.chance(0.8)
        if not has_recipe:
            yield "data = data.drop_nulls()"
        yield f"kf.set_seed({self.rng.integers(100_000)})"
        is_three_way = not table.has_days and self.chance(0.1)
        if table.has_days:
            split = call("kf.initial_time_split", "data", prop=self.pick(None, 0.8, 0.85))
        elif is_three_way:
            split = call("kf.initial_validation_split", "data", prop=(0.6, 0.2), **self.strata())
        else:
            split = call(
                "kf.initial_split", "data", prop=self.pick(0.7, 0.75, 0.8), **self.strata()
            )
        yield f"split = {split}"
        yield "yield 'split', split"
        yield "train = split.training()"
        formula = f"{table.outcome} ~ {' + '.join([*table.numbers, *table.texts])}"
        yield from self.recipe(formula) if has_recipe else [f"rec = {formula!r}"]
        if self.chance(0.05):  # R will not tune on these
            yield "yield 'loo', kf.loo_cv(train.head(12))"
        yield f"folds = {'split.validation_set()' if is_three_way else self.resamples()}"
        yield "yield 'folds', folds"
        yield f"wf = {call('kf.workflow', 'rec', self.spec(), self.tailor())}"
        yield from self.tuning(has_std_err=not is_three_way and not table.has_days)
        yield "yield 'last metrics', final.collect_metrics()"
        yield "yield 'last predictions', final.collect_predictions()"
        yield "yield 'next uniform', kf.runif(1)"

    def strata(self):
        table = self.table
        return {"strata": self.pick(None, *[table.outcome] * 3, table.numbers[0], *table.texts)}

    def windows(self):
        rows = {"assess_start": self.pick(None, 3), "assess_stop": 12, "step": self.pick(9, 14)}
        weeks = {"assess_stop": self.pick(1, 2), "every": 3, "step": 2}
        return self.pick(
            call("kf.sliding_window", "train", lookback=self.pick(24, 27), **rows),
            call("kf.sliding_window", "train", "lookback=None", skip=25, **rows),
            call("kf.sliding_period", "train", "'day'", "'month'", lookback=3),
            call("kf.sliding_period", "train", "'day'", "'month'", "lookback=None", skip=3),
            call("kf.sliding_period", "train", "'day'", "'week'", lookback=4, **weeks),
        )

    def resamples(self):
        if self.table.has_days:
            return self.windows()
        return self.pick(
            call("kf.vfold_cv", "train", v=self.pick(2, 3), **self.strata()),
            call("kf.vfold_cv", "train", v=3, **self.strata()),
            call("kf.vfold_cv", "train", v=2, repeats=2, **self.strata()),
            call("kf.mc_cv", "train", prop=0.7, times=2, **self.strata()),
            call("kf.bootstraps", "train", times=2, **self.strata()),
            call(
                "kf.group_vfold_cv", "train", "'site'", v=3, balance=self.pick(None, "observations")
            ),
        )

    def recipe(self, formula):
        reads_dates = self.table.has_days and self.chance(0.7)
        if reads_dates:
            yield f"rec = kf.recipe('{formula} + day', train)"
            features = self.some(DATE_FEATURES, 1, 3)
            yield "rec = rec." + call(
                "step_date", "'day'", features=features, keep_original_cols=False
            )
            if not self.table.texts:
                yield f"rec = rec.step_dummy({NOMINAL})"
        elif not self.table.has_days and self.chance(0.25):
            yield f"rec = kf.recipe('{self.table.outcome} ~ .', train)"
            yield "rec = rec." + self.pick("update_role('site', new_role='id')", "step_rm('site')")
        else:
            yield f"rec = kf.recipe({formula!r}, train)"
        for step in [*self.imputing_steps(), *self.coding_steps(), *self.scaling_steps()]:
            yield f"rec = rec.{step}"

    def imputing_steps(self):
        table = self.table
        gaps = [name for name in table.numbers if table.frame[name].has_nulls()]
        if self.chance(0.15):
            yield call("step_naomit", repr(gaps[0]) if gaps else PREDICTORS)
        for name in gaps:
            method = self.pick("mean", "median", "linear", *(["knn"] if table.coarse else []))
            if method == "knn":
                neighbors = self.argument("neighbors", (1, 3, 5), (1, 5), 0.2, "donors")
                yield call("step_impute_knn", repr(name), neighbors, impute_with=table.coarse)
            else:
                complete = [other for other in table.numbers if other not in gaps][:2]
                sources = complete if method == "linear" and complete else None
                method = "mean" if method == "linear" and not sources else method
                yield call(f"step_impute_{method}", repr(name), impute_with=sources)
        for name in table.texts:
            if table.frame[name].has_nulls():
                has_clear_mode = bool(table.coarse) and self.chance(0.6)
                yield call("step_impute_mode" if has_clear_mode else "step_unknown", repr(name))

    def coding_steps(self):
        table = self.table
        if self.chance(0.15):
            positive = [name for name in table.numbers if table.frame[name].min() > 0] or ["i"]
            base = self.pick(None, 2, 10)
            yield call("step_log", repr(self.pick(*positive)), base=base, offset=self.pick(1, 0.5))
        if self.chance(0.12):
            yield call("step_yeo_johnson", *map(repr, self.some(table.numbers[:3], 1, 2)))
        if table.texts and self.chance(0.2):
            yield call("step_integer", NOMINAL, zero_based=self.pick(None, True))
        elif table.texts:
            if self.chance(0.25):
                yield call("step_novel", NOMINAL)
            if self.chance(0.25):
                share = self.argument("threshold", (0.05, 0.2, 0.25), (0.05, 0.25), 0.4, "share")
                yield call("step_other", NOMINAL, share)
            if self.chance(0.7) or self.model == "null_model":  # R's null model refuses text
                yield call("step_dummy", NOMINAL, one_hot=self.pick(None, None, True))
        if self.chance(0.2):
            terms = repr("~ " + self.pick(":", "*").join(self.some(table.numbers[:3], 2, 2)))
            yield call("step_interact", self.pick(terms, f"terms={terms}"))
        if self.chance(0.15):
            yield call("step_poly", repr(table.numbers[0]), degree=self.pick(None, 1, 3))

    def scaling_steps(self):
        if self.chance(0.15):
            yield call("step_nzv", PREDICTORS)
        # R's step_range turns a constant column into NaN.
        scalers = self.pick([], ["normalize"], ["normalize"], ["center", "scale"], ["range"])
        if scalers == ["range"] or self.chance(0.3):
            yield call("step_zv", PREDICTORS)
        if self.chance(0.15):
            limit = self.argument("threshold", (0.6, 0.8, 0.95), (0.6, 0.95), 0.5)
            yield call("step_corr", NUMERIC, limit)
        yield from (call(f"step_{name}", NUMERIC) for name in scalers)
        if self.chance(0.15):
            yield call("step_pca", NUMERIC, self.argument("num_comp", (1, 2), (1, 2), 0.5))

    def spec(self):
        mode = "classification" if self.table.classes else "regression"
        if self.model != "nearest_neighbor":
            return call(
                f"kf.{self.model}", mode=mode, engine={"null_model": "parsnip"}.get(self.model)
            )
        name = self.pick(None, None, None, "k")
        arguments = [self.argument("neighbors", range(1, 16), (1, 15), 0.85, name)]
        if self.chance(0.7):
            arguments.append(
                self.argument("weight_func", KERNEL_NAMES, self.some(KERNEL_NAMES, 3, 3), 0.2)
            )
        if self.chance(0.4):
            arguments.append(self.argument("dist_power", (1.0, 1.5, 2.0, 3.0), (1, 2), 0.3))
        return call("kf.nearest_neighbor", *arguments, mode=mode)

    def tailor(self):
        if not self.has_threshold:
            return ""
        # Plain votes often give exactly these probabilities.
        threshold = self.argument("threshold", (0.2, 0.25, 0.4, 0.5, 0.6, 0.75), None, 0.7, "cut")
        return f"kf.tailor().adjust_probability_threshold({threshold})"

    def threshold_tuning(self, metrics):
        """tune 2.0.1 can ignore the threshold at its largest K, so R scores each row alone."""
        rows = {
            id: [self.pick(*listed) for _ in range(4)] for id, (listed, _) in self.tuned.items()
        }
        yield f"grid = pl.DataFrame({rows})"
        yield f"yield 'metrics', {call('each_candidate', 'wf', 'folds', 'grid', metrics)}"
        yield "wf = wf.finalize_workflow(grid.head(1))"

    def grid(self):
        values = {id: listed for id, (listed, _) in self.tuned.items()}
        ranges = [f"{id}={parameter}" for id, (_, parameter) in self.tuned.items()]
        rows = {id: [self.pick(*listed) for _ in range(3)] for id, listed in values.items()}
        return self.pick(
            repr(values),
            f"pl.DataFrame({rows})",
            call("kf.grid_regular", *ranges, levels=2 if len(ranges) > 1 else 4),
            call("kf.grid_random", *ranges, size=3),
            *(["3"] if len(ranges) == 1 else []),
        )

    def tuning(self, has_std_err):
        classes = self.table.classes
        # R's threshold is always for the first level.
        is_open = classes == 2 and not self.has_threshold
        event_level = self.pick(None, "first", "second") if is_open else None
        usual = ["accuracy", "roc_auc", "brier_class"] if classes else ["rmse", "rsq"]
        names, metrics = usual, None
        if event_level == "second" or self.chance(0.7):
            offered = CLASS_METRICS[: -1 if event_level == "second" else None]
            names = self.some(offered if classes else NUMERIC_METRICS, 1, 3)
            metrics = "metrics=" + call("kf.metric_set", *(f"kf.{name}" for name in names))
        if self.has_threshold and self.tuned:
            yield from self.threshold_tuning(metrics)
        else:
            yield from self.resampling(names, metrics, event_level, has_std_err)
        yield "final = wf." + call("last_fit", "split", metrics, event_level=event_level)

    def resampling(self, names, metrics, event_level, has_std_err):
        save_pred = self.pick(None, True)
        verb, grid = ("tune_grid", f"grid={self.grid()}") if self.tuned else ("fit_resamples", "")
        yield "res = wf." + call(
            verb, "folds", grid, metrics, save_pred=save_pred, event_level=event_level
        )
        if save_pred:
            yield "yield 'predictions', res.collect_predictions()"
        yield "yield 'fold metrics', res.collect_metrics(summarize=False)"
        yield "yield 'metrics', res.collect_metrics()"
        if self.tuned:
            metric, id = self.pick(*names), self.pick(*self.tuned)
            selections = [call("select_best", metric=metric)]
            if has_std_err:
                order = self.pick(repr(id), f"kf.desc({id!r})")
                selections.append(call("select_by_one_std_err", order, metric=metric))
            yield f"best = res.{self.pick(*selections)}"
            yield "yield 'best', best"
            yield "wf = wf.finalize_workflow(best)"
