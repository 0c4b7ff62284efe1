"""The work of one resample: learn each recipe, predict with each candidate, and score."""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Floats
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.threads import check_abandoned
from knnframe.models.predictions import Predictions
from knnframe.pipeline.advice import Advice
from knnframe.rcompat.stream import private_stream
from knnframe.resampling.split import Split
from knnframe.tuning.candidates import Candidates
from knnframe.tuning.held_out_scorer import HeldOutScorer


@dataclass(frozen=True, eq=False)
class FoldResult:
    """What one resample gives back."""

    scores: Floats  # (metrics, candidates); NaN where undefined
    null_scores: Floats  # (metrics,)
    predictions: Predictions | None
    warnings: tuple[str, ...]
    advice: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """What all the resamples of a run have in common."""

    candidates: Candidates
    scorer: HeldOutScorer
    advice: Advice
    save_pred: bool
    stream_key: int

    def run(self, number: int, split: Split) -> FoldResult:
        """Score every candidate on one split, with a random stream of the split's own."""
        try:
            with private_stream(self.stream_key, number):
                return self._run(split, wants_advice=number == 0)
        except KnnframeError as error:
            where = " ".join(split.ids.values())
            raise KnnframeError(f"In {where}: ", self.advice.added_to(error)) from None

    def _run(self, split: Split, wants_advice: bool) -> FoldResult:
        training_rows, testing_rows = split.training_rows, split.testing_rows
        training, testing = split.data[training_rows], split.data[testing_rows]
        scores = np.empty((len(self.scorer.metrics.metrics), len(self.candidates)))
        kept: list[tuple[list[int], Predictions]] = []
        advice: tuple[str, ...] = ()
        first = 0
        with collected_warnings() as warnings:
            for group in self.candidates.groups:
                prepared = group[0].prepare(training, self.scorer.outcome.of_rows(training_rows))
                if wants_advice and first == 0:
                    advice = self.advice.on(prepared.recipe, group[0].spec, warnings)
                for block, answers in prepared.predict_candidates(group, testing):
                    check_abandoned()
                    positions = [first + position for position in block]
                    scores[:, positions] = self.scorer.score(answers, testing_rows)
                    if self.save_pred:
                        kept.append((positions, answers))
                first += len(group)
        null_scores = self.scorer.null_scores(training_rows, testing_rows)
        predictions = Predictions.in_order(kept) if self.save_pred else None
        return FoldResult(scores, null_scores, predictions, tuple(warnings), advice)
