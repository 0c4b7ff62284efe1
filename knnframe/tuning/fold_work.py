"""The work of one resample: learn each recipe, predict with each candidate, and score."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from knnframe.core.arrays import Floats, Ints, blocks
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.threads import check_abandoned
from knnframe.models.predictions import Predictions
from knnframe.pipeline.advice import Advice
from knnframe.rcompat.stream import private_stream
from knnframe.resampling.split import Split
from knnframe.tuning.candidates import Candidates, ModelPredictions
from knnframe.tuning.held_out_scorer import HeldOutScorer

_CELLS_AT_ONCE = 20_000_000


@dataclass(frozen=True, eq=False)
class FoldResult:
    """What one resample gives back."""

    scores: Floats  # (metrics, candidates); NaN where undefined
    predictions: Predictions | None
    sole_classes: Ints  # (candidates,): see `sole_classes`
    warnings: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """What all the resamples of a run have in common."""

    candidates: Candidates
    scorer: HeldOutScorer
    advice: Advice
    save_pred: bool
    stream_key: int
    is_pooled: bool  # each fold has one row, and gives back its models' predictions unscored

    def run(self, number: int, split: Split) -> FoldResult:
        """Score every candidate on one split, with a random stream of the split's own."""
        advice: list[str] = []
        try:
            with private_stream(self.stream_key, number), collected_warnings() as warnings:
                parts = self._predict(number, split, advice, warnings)
                if self.is_pooled:
                    unscored = _joined(parts, with_probabilities=True)
                    result = FoldResult(np.empty(0), unscored, np.empty(0, np.intp))
                else:
                    result = self.score(parts, split.testing_rows)
        except KnnframeError as error:
            where = " ".join(split.ids.values())
            raise KnnframeError(f"In {where}: ", self.advice.added_to(error)) from None
        return replace(result, warnings=tuple(warnings), advice=tuple(advice))

    def score(self, parts: Iterable[ModelPredictions], rows: Ints) -> FoldResult:
        """The result of every model's predictions for these rows."""
        scores = np.empty((len(self.scorer.metrics.metrics), len(self.candidates)))
        kept, sole = [], np.empty(len(self.candidates), np.intp)
        for block, raw in parts:
            check_abandoned()
            positions = [position for same in block for position in same]
            predictions = self.candidates.post.apply(raw, block)
            sole[positions] = sole_classes(predictions)
            if len(positions) == len(block):
                scores[:, positions] = self.scorer.score(predictions, rows)
            else:
                model = np.repeat(np.arange(len(block)), [len(same) for same in block])
                scores[:, positions] = self.scorer.score_shared(predictions, model, rows)
                if self.save_pred:
                    predictions = replace(raw.of_candidates(model), estimate=predictions.estimate)
            if self.save_pred:
                kept.append((positions, predictions))
        return FoldResult(scores, Predictions.in_order(kept) if self.save_pred else None, sole)

    def _predict(
        self, number: int, split: Split, advice: list[str], warnings: list[str]
    ) -> Iterator[ModelPredictions]:
        """Every model's predictions. The first resample's first recipe adds to `advice`."""
        training_rows = split.training_rows
        training, testing = split.data[training_rows], split.data[split.testing_rows]
        outcome = self.scorer.outcome.of_rows(training_rows)
        # Of many classes, probabilities that nothing needs are let go a block of rows at a time.
        runs = blocks(testing.height, _CELLS_AT_ONCE // outcome.width) if outcome.width > 2 else []
        for group in self.candidates.groups:
            prepared = group.models[0].prepare(training, outcome)
            if number == 0 and group is self.candidates.groups[0]:
                advice += self.advice.on(prepared.recipe, group.models[0].spec, warnings)
            if len(runs) <= 1 or self.save_pred or self.scorer.metrics.needs_probabilities:
                yield from self.candidates.predict(group, prepared, testing, number)
                continue
            parts = (self.candidates.predict(group, prepared, testing[run], number) for run in runs)
            classes = [_joined(part, with_probabilities=False) for part in parts]
            yield ModelPredictions(list(group.positions), Predictions.side_by_side(classes))


def sole_classes(predictions: Predictions) -> Ints:
    """Each candidate's class, if it predicts one for every row; else, as in a regression, -1."""
    estimate = predictions.estimate
    if estimate.dtype.kind == "f" or not estimate.size:
        return np.full(len(estimate), -1)
    first = estimate[:, :1]
    return np.where((estimate == first).all(axis=1), first[:, 0].astype(np.intp), -1)


def _joined(parts: Iterable[ModelPredictions], with_probabilities: bool) -> Predictions:
    return Predictions.in_order(
        [
            ([same.start for same in block], p if with_probabilities else Predictions(p.estimate))
            for block, p in parts
        ]
    )
