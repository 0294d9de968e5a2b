"""Each compiled loop gives what its plain version does, on one thread and on several."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse

from cclib import LinkPredictor
from cclib.data import as_graph, read_graph
from cclib.data.graph import adjacency_matrix
from cclib.models.paths import Paths
from cclib.models.products import Products, SparseProducts
from cclib.models.scorers import InnerProduct
from tests.engines import compiled, plain, threads
from tests.graphs import small_graphs, sparse_features

pytestmark = pytest.mark.slow  # the first call of each kernel may have to compile it
CPU = torch.device("cpu")


def both_ways(call, count=1):
    with plain():
        expected = call()
    with compiled(), threads(count):
        return call(), expected


@given(small_graphs(min_links=1), st.integers(1, 12), st.integers(1, 3), st.integers(0, 99))
def test_path_counts_are_the_same_to_the_last_bit(graph, max_relay_degree, count, seed):
    adjacency = adjacency_matrix(as_graph(nx.disjoint_union(graph, nx.path_graph(seed))))
    paths = Paths(adjacency, adjacency.sum(axis=1) <= max_relay_degree, CPU)
    pairs = np.random.default_rng(seed).integers(min(adjacency.shape[0], 20), size=(2, 200))
    assert torch.equal(*both_ways(lambda: torch.stack(paths.of_pairs(pairs)), count))


@given(small_graphs(min_links=1), st.integers(1, 12), st.integers(0, 11))
def test_the_walks_from_some_nodes_are_the_same_when_followed_one_by_one(graph, most, start):
    adjacency = adjacency_matrix(as_graph(nx.disjoint_union(graph, nx.path_graph(3_000))))
    paths, nodes = Paths(adjacency, adjacency.sum(axis=1) <= most, CPU), np.array([1, 0, 20, 1])
    torch.testing.assert_close(*both_ways(lambda: torch.stack(paths.of_nodes(nodes, start))))


@example(0, 1.0, 1, 0)
@given(st.integers(1, 30), st.floats(0, 1), st.integers(1, 3), st.integers(0, 99))
def test_sparse_products_are_those_of_scipy(width, density, count, seed):
    rng = np.random.default_rng(seed)
    left, right = (
        sparse.csr_array(rng.normal(size=(rows, width)) * (rng.random((rows, width)) < density**2))
        for rows in (7, 40)
    )
    products, expected = SparseProducts(left, right, CPU), (left @ right.T).toarray()
    pairs, nodes = rng.integers([[7], [40]], size=(2, 100)), np.array([5, 0, 5])
    by_pair = both_ways(lambda: products.of_pairs(pairs), count)
    assert torch.equal(*by_pair)
    np.testing.assert_allclose(by_pair[0], expected[*pairs], atol=1e-12)
    for columns in both_ways(lambda: products.of_nodes(nodes, 3)):
        np.testing.assert_allclose(columns, expected[nodes, 3:].T, atol=1e-12)


@given(st.integers(1, 70), st.sampled_from([np.float32, np.float64]), st.integers(0, 99))
def test_dense_products_are_those_of_numpy_in_any_company(width, kind, seed):
    rng = np.random.default_rng(seed)
    (left, right), pairs = (
        rng.normal(size=(2, 9, width)).astype(kind),
        rng.integers(9, size=(2, 30)),
    )
    products = Products(torch.from_numpy(left), torch.from_numpy(right))
    for found in both_ways(lambda: products.of_pairs(pairs)):
        np.testing.assert_allclose(found, (left @ right.T)[*pairs], atol=1e-4)
    with compiled():
        assert products.of_pairs(pairs[:, 7:8]) == products.of_pairs(pairs)[7]


@pytest.fixture(scope="module", params=["links alone", "features", "two kinds"])
def fitted(request):
    graph = nx.disjoint_union(nx.powerlaw_cluster_graph(290, 3, 0.5, seed=0), nx.empty_graph(10))
    graph = as_graph(graph)
    if request.param == "features":
        graph.x = sparse_features(300, 11)
    if request.param == "two kinds":
        graph = read_graph(nx.bipartite.random_graph(100, 200, 0.04, seed=0), quiet=True)
    return LinkPredictor(epochs=40, random_state=0, device="cpu").fit(graph)


@settings(max_examples=15)
@given(st.integers(2, 300), st.integers(0, 299))
def test_rows_are_decoded_as_in_torch(fitted, width, start):
    nodes, side = np.random.default_rng(start).permutation(300)[:width], fitted.bipartite_
    ours, expected = both_ways(lambda: fitted.scorer_.score_rows(nodes, start).numpy())
    counts = np.ones_like(ours, bool) if side is None else side[nodes, None] != side[start:]
    np.testing.assert_allclose(ours[counts], expected[counts], atol=5e-5)


def test_a_readers_search_finds_the_same_pairs_either_way(fitted, monkeypatch):
    monkeypatch.setattr("cclib.metrics.links._SCORES_PER_BLOCK", 3_000)
    for asked in {"k": 500}, {"k": 3, "each": True}:
        ours, expected = both_ways(lambda asked=asked: fitted.top_k(**asked), count=2)
        pd.testing.assert_frame_equal(ours, expected, atol=1e-5)


def test_saved_arrays_of_the_wrong_sizes_never_reach_a_compiled_loop(fitted):
    arrays, kind = fitted.scorer_.arrays(), type(fitted.scorer_)
    narrow = {name: arrays[name][1:] for name in ("centre", "spread", "linear_weight")}
    narrow["hidden_weight"] = arrays["hidden_weight"][:, 1:]
    with compiled():
        with pytest.raises(ValueError, match="number of nodes"):
            kind.from_arrays(arrays | {"codes": arrays["codes"][1:]})
        with pytest.raises(ValueError, match="other pair features"):
            kind.from_arrays(arrays | narrow).score_rows(np.arange(2))
        with pytest.raises(ValueError, match="no product"):
            InnerProduct(np.ones((3, 4)), np.ones((3, 2)))
        with pytest.raises(ValueError, match="no row"):
            InnerProduct(np.ones((3, 2)), np.ones((3, 2))).score_pairs(np.array([[0], [3]]))


def test_a_small_graph_loads_no_compiler_and_a_large_one_needs_no_cache():
    program = """
import sys, networkx, cclib
cclib.LinkPredictor(epochs=2).fit(networkx.karate_club_graph()).top_k()
assert not {"numba", "torch._dynamo"} & set(sys.modules)

import numba.core.caching, torch_geometric
assert torch_geometric.is_torch_instance(3, int)  # it finds the compiler that it was denied
numba.core.caching.CacheImpl._locator_classes.clear()  # as where no folder can be written
from cclib.models import kernels
assert len(cclib.LinkPredictor("degree").fit(networkx.path_graph(9)).top_k(3, exact=False)) == 3
assert kernels.closest_partners.signatures and not kernels.closest_partners.stats.cache_path
"""
    subprocess.run([sys.executable, "-c", program], check=True)
