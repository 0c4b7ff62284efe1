"""What `knnframe tune` prints: a table for people, or CSV or JSON for programs."""

import json
from dataclasses import dataclass

import polars as pl

from knnframe.cli.plan import Plan
from knnframe.core.display import text_table
from knnframe.reports.digits import cell_text
from knnframe.tuning.results import TuneResults, heading
from knnframe.workflows.last_fit import LastFit


@dataclass(frozen=True, eq=False)
class Findings:
    """The results of one run of the command."""

    results: TuneResults
    final: LastFit
    best_k: int
    plan: Plan

    def as_table(self) -> str:
        """The tidy table, the best K and the test metrics, rounded for reading."""
        training, testing = self.plan.splitting.split.sizes
        paragraphs = [
            heading(self.results, f"{self.plan.splitting.title}, on {training:,} training rows"),
            _aligned(self.results.collect_metrics().drop(".config")),
            f"Best K by {self.plan.metric}: {self.best_k}",
            f"On the {testing:,} test rows, beside the null model:",
            _aligned(_beside_null(self.final)),
        ]
        return "\n\n".join(paragraphs) + "\n"

    def as_csv(self) -> str:
        """One table. `stage` and `model` tell its parts apart, and `best` marks the chosen K."""
        tested = pl.col(".estimate").alias("mean"), pl.lit(1).alias("n")
        parts = {
            ("tuning", "knn"): self.results.collect_metrics(),
            ("tuning", "null_model"): self.results.null_metrics(),
            ("test", "knn"): self.final.collect_metrics().with_columns(
                *tested, neighbors=self.best_k
            ),
            ("test", "null_model"): self.final.null_metrics().with_columns(*tested),
        }
        labelled = [
            part.with_columns(stage=pl.lit(stage), model=pl.lit(model))
            for (stage, model), part in parts.items()
        ]
        table = pl.concat(labelled, how="diagonal_relaxed")
        best = pl.col("neighbors").eq_missing(self.best_k).alias("best")
        numbers = (".metric", ".estimator", "mean", "n", "std_err")
        return table.select("stage", "model", "neighbors", best, *numbers).write_csv()

    def as_json(self, advice: list[str]) -> str:
        """One object, with every digit."""
        training, testing = self.plan.splitting.split.sizes
        document = {
            "outcome": self.results.recipe.outcome,
            "predictors": list(self.results.recipe.predictors),
            "positive_class": self.results.event,
            "seed": self.results.scores.shared_seed,
            "rows": {"training": training, "testing": testing, "left_out": self.plan.rows_left_out},
            "metric": self.plan.metric,
            "best_neighbors": self.best_k,
            "tuning": _records(self.results.collect_metrics()),
            "tuning_null_model": _records(self.results.null_metrics()),
            "test": _records(_beside_null(self.final)),
            "advice": advice,
        }
        return json.dumps(document, indent=2) + "\n"


def _records(table: pl.DataFrame) -> object:
    # Polars writes what JSON cannot hold, such as infinity, as null.
    return json.loads(table.write_json())


def _aligned(table: pl.DataFrame) -> str:
    rows = [table.columns, *([cell_text(value, "NA") for value in row] for row in table.rows())]
    texts = [at for at, dtype in enumerate(table.dtypes) if not dtype.is_numeric()]
    return "\n".join(text_table(rows, left=texts))


def _beside_null(final: LastFit) -> pl.DataFrame:
    """A last fit's metrics, with the null model's in a column of their own."""
    null = final.null_metrics().get_column(".estimate").alias("null_model")
    return final.collect_metrics().select(".metric", ".estimator", ".estimate", null)
