import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cclib.data import as_graph
from cclib.data.pairs import Candidates
from cclib.estimators import shortlist
from tests.engines import threads
from tests.graphs import small_graphs


def listed(graph, k=1, **limits):
    limits = {"CLOSE_PAIRS": 0, "HUBS": 0, "WALK_PAIRS": 0} | limits
    candidates = Candidates(as_graph(graph))
    with pytest.MonkeyPatch.context() as patch:
        for name, limit in limits.items():
            patch.setattr(shortlist, name, limit)
        return [divmod(int(number), len(graph)) for number in shortlist.shortlist(candidates, k)]


@pytest.mark.slow
@given(small_graphs(min_links=1), st.integers(1, 70), st.integers(0, 5))
def test_it_holds_enough_distinct_non_links_and_never_varies(graph, k, limit):
    limits = {"CLOSE_PAIRS": limit, "HUBS": limit, "WALK_PAIRS": limit}
    pairs, non_links = listed(graph, k, **limits), {tuple(sorted(p)) for p in nx.non_edges(graph)}
    assert pairs == sorted(set(pairs)) == listed(graph, k, **limits)
    assert set(pairs) <= non_links and len(pairs) >= min(k, len(non_links))


@pytest.mark.parametrize("count", [1, 3])
def test_each_node_keeps_its_best_partners_by_resource_allocation(count):
    graph = nx.powerlaw_cluster_graph(60, 3, 0.5, seed=0)
    with threads(count):
        pairs = listed(graph, CLOSE_PAIRS=2 * 60)
    assert len(pairs) <= 2 * 60

    def best_two(pairs):
        return sorted(score for *_, score in nx.resource_allocation_index(graph, pairs))[-2:]

    for node in graph:
        everyone = [(node, other) for other in nx.non_neighbors(graph, node)]
        assert best_two([p for p in pairs if node in p]) == pytest.approx(best_two(everyone))


def test_a_hub_is_not_expanded_into_all_pairs_of_its_neighbours():
    graph = nx.star_graph(20_000)
    graph.add_edges_from([(1, 2), (2, 3)])
    assert listed(graph, CLOSE_PAIRS=10**6, WALKS=10) == [(1, 3)]


def test_the_best_connected_nodes_are_paired_however_far_apart():
    stars = nx.disjoint_union_all([nx.star_graph(4)] * 3)
    assert listed(stars, HUBS=3) == [(0, 5), (0, 10), (5, 10)]


def test_walks_find_the_missing_link_of_a_bipartite_graph():
    graph = nx.disjoint_union(nx.path_graph(9), nx.complete_bipartite_graph(4, 4))
    graph.remove_edge(9, 16)
    three_steps = np.argwhere(np.triu(nx.floyd_warshall_numpy(graph) == 3))
    assert listed(graph, WALK_PAIRS=100) == list(map(tuple, three_steps))
    assert listed(graph, WALK_PAIRS=1) == [(9, 16)]
