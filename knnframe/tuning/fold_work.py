"""The work of one resample: learn each recipe, predict with each candidate, and score."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.threads import check_abandoned
from knnframe.models.predictions import Predictions
from knnframe.pipeline.advice import Advice
from knnframe.pipeline.tailor import chances_of, classes_at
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


class ModelAnswers(NamedTuple):
    """Some models' predictions, before any threshold, and each one's candidates."""

    positions: list[range]
    predictions: Predictions


# Given a resample's number, its split and the answers to come, it gives those that are scored:
# with tied votes settled by draws that are not the fold's own.
Redraw: TypeAlias = Callable[[int, Split, Iterator[ModelAnswers]], Iterator[ModelAnswers]]


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """What all the resamples of a run have in common."""

    candidates: Candidates
    scorer: HeldOutScorer
    advice: Advice
    save_pred: bool
    stream_key: int
    is_pooled: bool  # each fold has one row, and gives back its models' answers unscored
    redraw: Redraw | None = None

    def run(self, number: int, split: Split) -> FoldResult:
        """Score every candidate on one split, with a random stream of the split's own."""
        advice: list[str] = []
        try:
            with private_stream(self.stream_key, number), collected_warnings() as warnings:
                answers = self._answers(split, advice if number == 0 else None, warnings)
                if self.redraw is not None:
                    answers = self.redraw(number, split, answers)
                if self.is_pooled:
                    scores = null_scores = np.empty(0)
                    kept: Predictions | None = Predictions.in_order(
                        [([same.start for same in block], part) for block, part in answers]
                    )
                else:
                    rows = split.testing_rows
                    scores, kept = self.score(answers, rows)
                    null_scores = self.scorer.null_scores(split.training_rows, rows)
        except KnnframeError as error:
            where = " ".join(split.ids.values())
            raise KnnframeError(f"In {where}: ", self.advice.added_to(error)) from None
        return FoldResult(scores, null_scores, kept, tuple(warnings), tuple(advice))

    def score(
        self, answers: Iterable[ModelAnswers], rows: Ints
    ) -> tuple[Floats, Predictions | None]:
        """(metrics, candidates) for these rows, and the predictions if they are to be kept."""
        scores = np.empty((len(self.scorer.metrics.metrics), len(self.candidates)))
        thresholds, event = self.candidates.lowest_positive, self.scorer.event
        kept = []
        for block, predictions in answers:
            check_abandoned()
            positions = [position for same in block for position in same]
            if thresholds is None:
                scores[:, positions] = self.scorer.score(predictions, rows)
            else:
                each = zip(chances_of(predictions, event), block, strict=True)
                classes = np.concatenate(
                    [
                        classes_at(p, thresholds[same.start : same.stop, None], event)
                        for p, same in each
                    ]
                )
                model = np.repeat(np.arange(len(block)), [len(same) for same in block])
                scores[:, positions] = self.scorer.score_classes(classes, predictions, model, rows)
                if self.save_pred:
                    chances = predictions.of_candidates(model).probabilities
                    predictions = Predictions(classes.astype(np.intp), chances)
            if self.save_pred:
                kept.append((positions, predictions))
        return scores, Predictions.in_order(kept) if self.save_pred else None

    def _answers(
        self, split: Split, advice: list[str] | None, warnings: list[str]
    ) -> Iterator[ModelAnswers]:
        """Every model's answers. The first recipe's advice goes into `advice`, if that is given."""
        training_rows = split.training_rows
        training, testing = split.data[training_rows], split.data[split.testing_rows]
        outcome = self.scorer.outcome.of_rows(training_rows)
        for group in self.candidates.groups:
            prepared = group.models[0].prepare(training, outcome)
            if advice is not None and group is self.candidates.groups[0]:
                advice += self.advice.on(prepared.recipe, group.models[0].spec, warnings)
            for block, predictions in prepared.predict_candidates(group.models, testing):
                yield ModelAnswers([group.positions[model] for model in block], predictions)
