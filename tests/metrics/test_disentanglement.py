"""Each score, on codes whose score is known beforehand."""

import functools

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

from cclib.metrics import (
    beta_vae_score,
    dci,
    factor_vae_score,
    mig,
    modularity,
    rank_correlations,
    sap,
    udr,
)

ROWS = 2_400
SCORES = {
    "beta_vae": beta_vae_score,
    "factor_vae": factor_vae_score,
    "mig": mig,
    "dci": lambda *arrays, **options: dci(*arrays, **options).disentanglement,
    "sap": sap,
    "modularity": modularity,
}
EVEN_MIX = np.array([[-1, 2, 2], [2, -1, 2], [2, 2, -1]]) / 3  # orthogonal, and near no axis
CODES = {
    "perfect": lambda f, rng: f,
    "permuted and rescaled": lambda f, rng: f[:, [2, 0, 1]] * [1e-6, -3, 1e6] + [0, 50, 0],
    "rotated": lambda f, rng: f @ EVEN_MIX,
    "duplicated": lambda f, rng: np.hstack([f, f]),
    "constant": lambda f, rng: np.full(f.shape, 0.1),
    "noise": lambda f, rng: rng.normal(size=f.shape),
    "padded": lambda f, rng: np.c_[np.zeros(ROWS), f, np.full(ROWS, 7), rng.normal(0, 1e-9, ROWS)],
}
TOP, LOW, CHANCE = (0.95, 1), (0, 0.06), (0.25, 0.42)
KNOWN = {  # in the order of SCORES
    "perfect": [TOP, TOP, (0.8, 1), TOP, (0.7, 1), TOP],
    "rotated": [(0.6, 1), (0.3, 1), (0, 0.1), (0, 0.2), (0, 0.1), (0.2, 0.6)],
    "duplicated": [TOP, TOP, (0, 0), TOP, (0, 0), TOP],
    "constant": [CHANCE, CHANCE, (0, 0), (0, 0), (0, 0), (0, 0)],
    "noise": [(0.1, 0.6), (0.15, 0.5), LOW, LOW, LOW, (0, 0.6)],
    # Two constant columns of six count against modularity, by its definition.
    "padded": [TOP, TOP, (0.8, 1), TOP, (0.7, 1), (0.48, 0.67)],
}
each_kind = pytest.mark.parametrize("kind", ["discrete", "continuous"])
each_score = pytest.mark.parametrize("score", list(SCORES))


def draw_factors(kind):
    rng = np.random.default_rng(0)
    return rng.integers(5, size=(ROWS, 3)) if kind == "discrete" else rng.random((ROWS, 3))


@functools.cache
def measured(score, case, kind):
    factors = draw_factors(kind)
    codes = CODES[case](factors.astype(float), np.random.default_rng(1))
    rows = 600 if score == "dci" else ROWS  # its trees are slow, and need no more
    return SCORES[score](codes[:rows], factors[:rows])


@pytest.mark.slow
@each_kind
@each_score
@pytest.mark.parametrize("case", list(KNOWN))
def test_a_known_code_gets_its_known_score(case, score, kind):
    low, high = KNOWN[case][list(SCORES).index(score)]
    assert low - 1e-9 <= measured(score, case, kind) <= high + 1e-9


@pytest.mark.slow
@each_kind
@each_score
def test_order_scale_and_sign_make_no_difference(score, kind):
    moved, perfect = (measured(score, case, kind) for case in ("permuted and rescaled", "perfect"))
    assert moved == pytest.approx(perfect, abs=0.01)


def test_mig_and_modularity_of_a_case_worked_on_paper():
    a, b = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], 25)
    codes, factors = np.c_[a, 2 * a + b], np.c_[a, b]
    assert mig(codes, factors) == pytest.approx((0 + 1) / 2)  # a is told twice, and b once
    assert modularity(codes, factors) == pytest.approx((1 + 0) / 2)


def test_mig_of_a_copy_is_high_whatever_the_factors_distribution():
    factors = np.random.default_rng(0).exponential(size=(10_000, 2))
    assert mig(list(torch.tensor(factors)), factors) > 0.97


def test_many_whole_numbers_are_taken_for_a_quantity():
    rng = np.random.default_rng(0)
    counts = rng.integers(10, 100, (600, 2))
    assert dci(counts + rng.normal(size=counts.shape), counts).disentanglement > 0.95


def test_an_inactive_coordinate_can_be_kept_from_voting():
    factors = draw_factors("discrete")
    codes = np.c_[factors.sum(axis=1), 1e-7 * factors]
    assert factor_vae_score(codes, factors) == 1
    assert factor_vae_score(codes, factors, min_std=0.05) == pytest.approx(1 / 3)


def test_sap_is_the_gap_in_squared_correlation():
    factor, noise = np.random.default_rng(0).normal(size=(2, 30_000, 1))
    assert sap(np.hstack([factor, factor + noise]), factor) == pytest.approx(1 - 0.5, abs=0.02)


def test_dci_of_cases_worked_on_paper():
    a, b, c = np.tile(np.indices((2, 2, 2)).reshape(3, -1), 30)
    assert dci(np.c_[a, b], np.c_[a, b])[:2] == pytest.approx((1, 1))
    assert dci(np.c_[2 * a + b], np.c_[a, b])[:2] == pytest.approx((0, 1))
    # One coordinate serves two of three factors, and so counts twice. An unused one is left out.
    found = dci(np.c_[2 * a + b, c, 0 * a], np.c_[a, b, c])
    np.testing.assert_allclose(found.importance, [[1, 1, 0], [0, 0, 1], [0, 0, 0]], atol=1e-6)
    assert found.disentanglement == pytest.approx((2 * (1 - np.log(2) / np.log(3)) + 1) / 3)


@pytest.mark.slow
def test_dci_tells_its_three_faults_apart():
    factors = draw_factors("discrete")[:900]
    merged = dci(np.c_[5 * factors[:, 0] + factors[:, 1], factors[:, 2]], factors)
    assert merged.disentanglement < 0.65 and merged.completeness > 0.95
    split = dci(np.c_[factors % 2, factors // 2], factors)
    assert split.disentanglement > 0.95 and split.completeness < 0.75
    assert split.informativeness == 1 and split.importance.shape == (6, 3)
    lacking = dci(factors[:, :2], factors)
    assert lacking.informativeness == pytest.approx((1 + 1 + 0.2) / 3, abs=0.02)


@each_score
def test_words_and_quantities_may_stand_side_by_side(score):
    rng = np.random.default_rng(0)
    kind, size = rng.integers(3, size=600), rng.random(600)
    table = pd.DataFrame({"kind": np.array(["ring", "star", "tree"])[kind], "size": size})
    as_numbers = SCORES[score](np.c_[kind, size], np.c_[kind, size], discrete=[True, False])
    assert SCORES[score](np.c_[kind, size], table) == as_numbers > 0.7


def test_rank_correlations_are_scipys():
    factors = draw_factors("discrete")
    codes = np.c_[np.exp(factors @ EVEN_MIX + draw_factors("continuous")), np.zeros(ROWS)]
    ours = rank_correlations(codes, factors)
    np.testing.assert_allclose(ours[:3], np.abs(spearmanr(codes[:, :3], factors)[0][:3, 3:]))
    assert not ours[3].any()


@pytest.mark.slow
@settings(max_examples=5)
@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(2, 30))
def test_every_score_is_a_fraction_and_repeats(seed, width, levels):
    rng = np.random.default_rng(seed)
    factors = rng.integers(levels, size=(100, 2)).astype(float)
    codes = (factors @ rng.normal(size=(2, width)) + rng.standard_cauchy((100, width))).round()
    for score in SCORES.values():
        assert 0 <= score(codes, factors) == score(codes, factors) <= 1


GOOD = draw_factors("continuous")[:200]


@each_score
@pytest.mark.parametrize(
    ("codes", "factors", "options", "message"),
    [
        (GOOD[:150], GOOD, {}, "equally many rows"),
        (GOOD[:9], GOOD[:9], {}, "at least 100"),
        (GOOD[:, 0], GOOD, {}, "codes must have rows and columns"),
        (np.where(GOOD > 0.9, np.nan, GOOD), GOOD, {}, "codes has a missing value"),
        (GOOD, np.where(GOOD > 0.9, np.inf, GOOD), {}, "factor 0 has an infinite"),
        (GOOD, GOOD * [1, 0, 1], {}, "factor 1 never varies"),
        (GOOD, GOOD, {"discrete": True}, "200 categories.*discrete=False"),
        (GOOD, GOOD, {"discrete": [0, 2]}, "one of them for each factor"),
        (GOOD, np.eye(200, 2, dtype=int), {}, "value 1 in under 3 rows"),
        (np.full((200, 2), "a"), GOOD, {}, "codes must hold numbers"),
    ],
)
def test_bad_input_is_refused(score, codes, factors, options, message):
    with pytest.raises(ValueError, match=message):
        SCORES[score](codes, factors, **options)


def test_udr_rewards_seeds_that_agree_up_to_order_and_sign():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(ROWS, 2))
    turned, noise = truth @ [[1, 1], [1, -1]], rng.normal(size=(ROWS, 2))
    assert udr([truth, -np.exp(truth[:, ::-1])]) == pytest.approx([1, 1], abs=0.05)
    # Each coordinate has two equal correlations r, and so scores r² / 2r.
    r = abs(spearmanr(truth[:, 0], turned[:, 0]).statistic)
    assert udr([truth, turned]) == pytest.approx([r / 2] * 2, abs=0.02)
    *alike, lost, collapsed = udr([truth] * 4 + [noise, truth[:, :0]])
    assert min(alike) > 0.95 and lost < 0.05 and collapsed == 0
    with pytest.raises(ValueError, match="two or more"):
        udr([truth])
