"""The fast replays against plain versions that take every one of R's steps."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

from knnframe.core.levels import Levels
from knnframe.models.knn.kernels import KERNELS
from knnframe.models.knn.knn_spec import knn_spec
from knnframe.models.knn.r import kknn, kknn_order, r_search
from knnframe.models.knn.r.kknn_order import replay_selection
from knnframe.models.knn.r.kknn_votes import tally
from knnframe.models.knn.r.knn3 import drawn_winners
from knnframe.models.outcome import Outcome
from knnframe.rcompat.stream import current_stream, seeded

seeds = st.integers(0, 2**32)
CLASSES = Levels.of_text("abc")


def plain_shell_sort(slots, length):
    gap = 1
    while gap <= length // 9:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, length):
            entry, at = slots[start], start
            while at >= gap and slots[at - gap][0] > entry[0]:
                slots[at] = slots[at - gap]
                at -= gap
            slots[at] = entry
        gap //= 3


def plain_kknn_neighbors(keys, k, euclidean):
    size = min(2 * max(10, k + 1), len(keys))
    slots, limit, used = [(math.inf, None)] * (size + 1), math.inf, 0
    for row, key in enumerate(keys):
        if key < limit:
            slots[used] = (key, row)
            used += 1
            if used == size - 1:
                plain_shell_sort(slots, size)
                limit, used = slots[k][0], k
    plain_shell_sort(slots, size + (euclidean or k == len(keys)))
    return [row for _, row in slots[:k]]


def plain_knn3_voters(keys, k):
    entries, kept = [(math.inf, None)] * (k + 1), k
    for row, key in enumerate(keys):
        if key <= entries[k - 1][0] * (1 + 1e-4):
            entries = sorted([*entries[:kept], (key, row)], key=lambda entry: entry[0])
            kept += entries[kept][0] <= entries[k - 1][0]
    return [row for key, row in entries[:kept] if key <= entries[k - 1][0] * (1 + 1e-4)]


def tied_data(seed, rows, classify=True):
    """Rounded numbers, so that there are both exact ties and near ones."""
    rng = np.random.default_rng(seed)
    shape = (rows + 8, rng.integers(1, 4))
    x = rng.integers(0, rng.choice([2, 6, 30]), shape) / 10
    x += rng.integers(0, 3, shape) * rng.choice([0, 2e-6])
    frame = pl.DataFrame(x, orient="row")
    codes = rng.integers(0, 3, rows)
    outcome = Outcome("y", codes, CLASSES) if classify else Outcome("y", codes / 3, None)
    return frame[:rows], outcome, frame[rows:]


def answers(predictions):
    shares = predictions.probabilities
    return predictions.estimate[:, None] if shares is None else shares


def tuned(specs, predictors, outcome, new):
    """Each candidate's estimates and tallies, in the candidates' order."""
    found = {}
    for positions, block in specs[0].predict_candidates(specs, predictors, outcome, new):
        pairs = zip(block.estimate.tolist(), answers(block).tolist(), strict=True)
        found.update(zip(positions, pairs, strict=True))
    return [found[position] for position in range(len(specs))]


@given(seeds, st.sampled_from([2, 3, 8, 9, 21, 35, 36, 116, 140, 400, 1300]), st.booleans())
def test_kknn_selection_equals_the_plain_one(seed, rows, euclidean):
    rng = np.random.default_rng(seed)
    keys = rng.integers(0, rng.choice([2, 10, 200]), (3, rows)).astype(float)
    keys[2] = -np.sort(-keys[2])  # each row is at least as near as the last: the most sorts
    usable = [k for k in (1, 2, 9, 10, 16, 17, 40, 57, 58, 179) if k < rows]
    near_all = [k for k in (rows - 2, rows - 1, rows) if 0 < k <= 400]
    ks, query = rng.choice(usable + near_all, 6), rng.integers(0, 3, 6)
    chosen = replay_selection(keys, query, ks, ks.max(), euclidean)
    for rows_chosen, which, k in zip(chosen.tolist(), query, ks, strict=True):
        assert rows_chosen[:k] == plain_kknn_neighbors(keys[which].tolist(), k, euclidean)


def test_kknn_selection_among_so_many_contenders_that_entries_need_64_bits():
    keys = (np.arange(9000.0)[::-1] // 7)[None]
    [chosen] = replay_selection(keys, np.array([0]), np.array([30]), 30, euclidean=True)
    assert chosen.tolist() == plain_kknn_neighbors(keys[0].tolist(), 30, euclidean=True)


@given(seeds, st.sampled_from([12, 70, 1500]), st.integers(1, 12))
def test_knn3_voters_equal_the_plain_ones(seed, rows, k):
    predictors, outcome, new = tied_data(seed, rows)
    voters = knn_spec(k, engine="knn3").train(predictors, outcome).voters(new)
    for position, query in enumerate(new.to_numpy()):
        keys = sum((predictors.to_numpy() - query).T ** 2)
        ours = voters.training_row[voters.new_row == position]
        assert ours.tolist() == plain_knn3_voters(keys.tolist(), k)


@given(seeds, st.integers(1, 5))
def test_knn3_draws_equal_the_plain_ones(seed, classes):
    votes = np.random.default_rng(seed).integers(0, 3, (30, classes)).tolist()
    with seeded(1):
        stream = current_stream()
        for row in votes:
            stream.uniforms(sum(count == max([0, *row[:at]]) for at, count in enumerate(row)))
        tops = [[at for at, count in enumerate(row) if count == max(row)] for row in votes]
        plain = [top[stream.index(len(top)) if len(top) > 1 else 0] for top in tops]
        state = stream.fingerprint()
    with seeded(1):
        assert drawn_winners(np.array(votes).T / 7).tolist() == plain
        assert current_stream().fingerprint() == state


@given(seeds)
def test_votes_are_summed_exactly(seed):
    rng = np.random.default_rng(seed)
    weights = rng.random(40) * 10.0 ** rng.choice([0, -6, -18], 40)
    outcome = Outcome("y", rng.integers(0, 3, 40), CLASSES)
    sums = [math.fsum(weights[outcome.values == code]) for code in range(3)]
    shares = tally(weights[None, None], np.arange(40)[None], outcome)
    assert shares.ravel().tolist() == [total / math.fsum(sums) for total in sums]


@given(
    seeds,
    st.sampled_from([14, 90, 2100]),
    st.sampled_from([("knn3", "rectangular"), *(("kknn", kernel) for kernel in KERNELS)]),
    st.integers(1, 14),
    st.booleans(),
)
def test_voters_add_up_to_the_prediction(seed, rows, method, k, classify):
    # `voters` replays every tie, so this also shows that `predict` skips only needless replays.
    predictors, outcome, new = tied_data(seed, rows, classify)
    model = knn_spec(k, method[1], engine=method[0]).train(predictors, outcome)
    voters = model.voters(new)
    values = outcome.values[voters.training_row]
    columns = [values == code for code in range(3)] if classify else [values]
    totals = [np.bincount(voters.new_row, voters.weight * column) for column in columns]
    np.testing.assert_allclose(totals, answers(model.predict(new))[0], atol=1e-12)
    shares = voters.shares(np.arange(len(voters.new_row)))
    np.testing.assert_allclose(shares.sum(axis=1), voters.distance > 0)


@given(seeds, st.sampled_from([14, 90]), st.sampled_from([0.5, 1, 2]), st.booleans())
def test_tuning_kknn_equals_separate_fits(seed, rows, power, classify):
    predictors, outcome, new = tied_data(seed, rows, classify)
    kernels = np.random.default_rng(seed).choice(list(KERNELS), 2).tolist()
    specs = [knn_spec(k, name, power, engine="kknn") for name in kernels for k in (14, 1, 4, 13)]
    separate = [tuned([spec], predictors, outcome, new)[0] for spec in specs]
    assert tuned(specs, predictors, outcome, new) == separate


@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_tuning_knn3_equals_fits_in_turn(seed, classify):
    predictors, outcome, new = tied_data(seed, 90, classify)
    specs = [knn_spec(k, engine="knn3") for k in (2, 1, 8, 90)]
    with seeded(1):
        separate = [tuned([spec], predictors, outcome, new)[0] for spec in specs]
    with seeded(1):
        assert tuned(specs, predictors, outcome, new) == separate


@pytest.mark.parametrize("engine", ["kknn", "knn3"])
@pytest.mark.parametrize("seed", range(4))
def test_block_sizes_and_the_index_change_nothing(monkeypatch, engine, seed):
    data = tied_data(seed, 200)
    specs = [knn_spec(k, engine=engine) for k in (1, 2, 7, 30)]
    with seeded(1):
        usual = tuned(specs, *data)
    for module in (r_search, kknn, kknn_order):
        monkeypatch.setattr(module, "BLOCK_CELLS", 70)
    monkeypatch.setattr(r_search, "_LEAST_INDEXED_POWER", np.inf)  # no index
    monkeypatch.setattr(r_search, "_ROWS_WITHOUT_BOUND", 1)
    monkeypatch.setattr(kknn_order, "_WINDOW", 16)
    monkeypatch.setattr("knnframe.models.knn.engine._NUMBERS_PER_BLOCK", 100)
    with seeded(1):
        assert tuned(specs, *data) == usual
