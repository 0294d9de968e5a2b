"""The features and the hard negatives, against networkx, scikit-learn and brute force."""

import itertools
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer

from cclib import LinkPredictor
from cclib.data import as_graph
from cclib.data.graph import adjacency_matrix
from cclib.models import pair_features as traits
from cclib.models import products
from cclib.models.pair_features import (
    Components,
    HardNegatives,
    NodeFeatures,
    PairFeatures,
    weigh_features,
)
from cclib.models.paths import Paths
from cclib.trust import trust_report
from tests.engines import by_row

CPU = torch.device("cpu")
GRAPHS = st.builds(
    nx.gnp_random_graph, st.integers(3, 14), st.floats(0.05, 0.9), st.integers(0, 1000)
)


def all_pairs(size):
    return np.array(list(itertools.permutations(range(size), 2))).T


def pair_features_of(graph):
    graph = as_graph(graph)
    return PairFeatures(
        adjacency_matrix(graph), NodeFeatures.of(graph, np.random.default_rng(0)), Components()
    )


def likeness(x):
    terms = weigh_features(sparse.csr_array(np.array(x, dtype=float)))
    return (terms @ terms.T).toarray()


@given(GRAPHS, st.integers(2, 12))
def test_path_counts_equal_networkx_and_a_dense_product(graph, max_relay_degree):
    matrix, pairs = nx.to_numpy_array(graph), all_pairs(len(graph))
    degrees = matrix.sum(axis=1)
    relays = degrees <= max_relay_degree
    scale = np.diag(relays / np.sqrt(np.maximum(degrees, 1)))
    expected = [
        [len(list(nx.common_neighbors(graph, *pair))) for pair in pairs.T],
        [score for *_, score in nx.resource_allocation_index(graph, pairs.T.tolist())],
        (matrix @ scale @ matrix @ scale @ matrix)[*pairs],
    ]
    counter = Paths(sparse.csr_array(matrix, dtype=np.float32), relays, CPU)
    by_node = np.stack(counter.of_nodes(np.arange(len(graph))))[:, *pairs]
    np.testing.assert_allclose(counter.of_pairs(pairs), expected, rtol=1e-5)
    np.testing.assert_allclose(by_node, expected, rtol=1e-5)


def test_blocks_do_not_change_the_counts(club, monkeypatch):
    counter, pairs = Paths(adjacency_matrix(club), np.ones(35, bool), CPU), all_pairs(35)
    whole = counter.of_pairs(pairs)
    monkeypatch.setitem(products._ENTRIES_PER_BLOCK, "cpu", 3)
    np.testing.assert_array_equal(counter.of_pairs(pairs), whole)


def test_only_the_hubs_past_the_budget_stop_being_relays(monkeypatch):
    monkeypatch.setattr(traits, "MAX_TWO_STEP_PATHS", 399)
    relays = NodeFeatures.of(as_graph(nx.star_graph(20)), np.random.default_rng(0)).relays
    assert relays.tolist() == [False] + [True] * 20


def test_features_are_symmetric_and_the_same_by_pair_and_by_row(club):
    pair_features, pairs = pair_features_of(club), all_pairs(35)
    features = pair_features.of_pairs(pairs).numpy()
    assert (features.std(axis=1) > 0).all()
    np.testing.assert_allclose(pair_features.of_pairs(pairs[::-1]), features, atol=1e-5)
    np.testing.assert_allclose(by_row(pair_features)[:, *pairs], features, atol=1e-5)


@given(GRAPHS)
def test_a_nodes_surroundings_are_as_networkx_finds_them(graph):
    *_, clustering, log_size = pair_features_of(graph).of_nodes(np.arange(1)).others.values.numpy()
    sizes = [len(nx.node_connected_component(graph, node)) for node in graph]
    np.testing.assert_allclose(clustering, list(nx.clustering(graph).values()), rtol=1e-5)
    np.testing.assert_allclose(np.exp(log_size), sizes, rtol=1e-5)


def test_the_correction_is_the_true_ratio_of_the_sampler_to_uniform(club):
    pair_features, pairs, draws = pair_features_of(club), all_pairs(35), 400_000
    drawn = pair_features.hard_negatives.sample(draws, np.random.default_rng(0))
    counts = np.bincount(drawn[0] * 35 + drawn[1], minlength=35**2).reshape(35, 35)[*pairs]
    expected = pair_features.of_pairs(pairs)[0].exp().numpy() * draws / 35**2
    assert expected.max() > 10 * expected.min()
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts)) > 0.001


def test_a_graph_without_two_step_paths_still_gives_pairs():
    matching = adjacency_matrix(as_graph(nx.Graph([(0, 1), (2, 3)])))
    assert HardNegatives(matching).sample(100, np.random.default_rng(0)).shape[1] > 30


def test_the_features_main_directions_are_found_once_for_a_check_and_its_fit(club, monkeypatch):
    monkeypatch.setattr(traits, "randomized_svd", svd := Mock(wraps=traits.randomized_svd))
    model = LinkPredictor(epochs=1, random_state=12_345)
    trust_report(model, club)
    scores = model.fit(club).top_k()["score"]
    assert svd.call_count == 1
    club.x[0, 0] += 1
    assert not model.fit(club).top_k()["score"].equals(scores) and svd.call_count == 2


def test_words_are_weighed_as_scikit_learn_does(dataset):
    x = dataset("cora").x.numpy()[:300]
    x = x[:, x.any(axis=0)]
    theirs = TfidfTransformer(smooth_idf=False).fit_transform(x)
    np.testing.assert_allclose(likeness(x), (theirs @ theirs.T).toarray(), atol=1e-6)


@given(st.integers(0, 1000), st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_units_and_constant_columns_do_not_matter(seed, scale, shift):
    rng = np.random.default_rng(seed)
    measures, counts = rng.normal(size=(30, 2)), rng.poisson(0.15, (30, 3))
    changed = [(measures + shift) * scale, counts * scale, np.full((30, 1), shift)]
    plain = likeness(np.hstack([measures, counts]))
    np.testing.assert_allclose(likeness(np.hstack(changed)), plain, atol=1e-5)


@pytest.mark.parametrize("column", [[1950, 1951, 1990, 2020], [1, 1, 2, 2]])
def test_close_measurements_are_alike(column):
    alike = likeness(np.array(column)[:, None])
    assert alike[0, 1] > alike[0, 3] + 0.5
