import numpy as np
import pytest
from scipy import sparse
from scipy.stats import norm, ortho_group

from cclib.metrics import episode_accuracies, sparse_accuracies


def test_two_gaussians_are_told_apart_almost_as_well_as_can_be():
    labels = np.repeat(["a", "b"], 500)
    x = np.random.default_rng(0).normal(size=(1_000, 1)) + 2 * (labels == "b")[:, None]
    few, many = (episode_accuracies(x @ x.T, labels, shots) for shots in (1, 40))
    assert len(many) == 50 and few.mean() < many.mean() == pytest.approx(norm.cdf(1), abs=0.025)


def test_no_shown_example_is_tested_on():
    labels = np.arange(40) % 4
    memory = np.eye(40)  # it knows each example, and nothing about any other
    assert episode_accuracies(memory, labels, 8, cost=100).mean() == pytest.approx(1 / 4)
    assert episode_accuracies(memory, labels, 8, ways=2).mean() == pytest.approx(1 / 2)


def test_a_seed_fixes_the_episodes_whatever_the_kernel():
    x, labels = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 3
    first, scaled = (episode_accuracies(c * x @ x.T, labels, 5, cost=1 / c) for c in (1, 4))
    np.testing.assert_array_equal(first, scaled)
    assert (first != episode_accuracies(x @ x.T, labels, 5, random_state=1)).any()


@pytest.mark.parametrize(
    ("kernel", "options", "message"),
    [
        (np.ones((8, 3)), {"shots": 2}, "must be square"),
        (np.eye(8), {"shots": 4}, "over 4 examples"),
        (np.eye(8), {"shots": 2, "ways": 3}, "needs 3 classes"),
        (np.eye(8), {"shots": 0}, "shots must be"),
    ],
)
def test_a_bad_episode_is_refused(kernel, options, message):
    with pytest.raises(ValueError, match=message):
        episode_accuracies(kernel, np.arange(8) % 2, **options)


@pytest.mark.filterwarnings("error")
def test_equal_examples_of_different_classes_do_not_stall_the_solver():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, 4))[rng.integers(6, size=120)] + 1e-7 * rng.normal(size=(120, 4))
    assert episode_accuracies(x @ x.T, np.arange(120) % 4, 20, episodes=3, cost=100).mean() < 0.4


def test_only_the_sparse_classifier_rewards_a_class_that_follows_one_coordinate():
    codes = np.random.default_rng(0).normal(size=(400, 16))
    labels, rotated = codes[:, 3] > 0, codes @ ortho_group.rvs(16, random_state=0)
    by_kernel = [episode_accuracies(x @ x.T, labels, 10).mean() for x in (codes, rotated)]
    aligned, mixed = (sparse_accuracies(x, labels, 10).mean() for x in (codes, rotated))
    assert by_kernel[0] == pytest.approx(by_kernel[1], abs=1e-3) and aligned > mixed + 0.1


def test_the_sparse_classifier_finds_nothing_in_noise_however_it_is_stored():
    counts, labels = np.random.default_rng(0).poisson(0.1, (200, 50)), np.arange(200) % 4
    dense = sparse_accuracies(counts, labels, 5, episodes=20)
    assert dense.mean() == pytest.approx(1 / 4, abs=0.03)
    assert (dense == sparse_accuracies(sparse.csr_array(counts), labels, 5, episodes=20)).all()
