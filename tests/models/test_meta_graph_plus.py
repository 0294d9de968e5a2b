import itertools

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

from cclib import MetaLinkPredictor, split_edges
from cclib.data import as_graph
from cclib.data.graph import adjacency_matrix
from cclib.models.meta_graph_plus import (
    NUM_PAIR_FEATURES,
    FamilyPairFeatures,
    Memory,
    _node_features,
)
from tests.engines import by_row


def labelled(seed, num_kinds=4, size=12):
    graph = as_graph(nx.gnm_random_graph(size, 20, seed))
    graph.x = torch.randint(num_kinds, (size, 1), generator=torch.Generator().manual_seed(seed))
    return as_graph(graph)


def by_node(recall):
    pick = np.ix_(recall.kinds, recall.kinds)
    by_chance = (recall.presence @ recall.presence.T).toarray()
    return recall.links.toarray()[pick], by_chance[pick], recall.appeal[recall.kinds]


@given(seeds=st.lists(st.integers(0, 99), min_size=1, max_size=4))
def test_it_recalls_what_counting_pair_by_pair_gives(seeds):
    family, new = [labelled(seed) for seed in seeds], labelled(100, num_kinds=6)
    seen, by_chance = np.zeros((2, 6, 6))
    for graph in family:
        kinds, adjacency = graph.x.int().ravel().tolist(), adjacency_matrix(graph).toarray()
        for i, j in itertools.product(range(12), repeat=2):
            seen[kinds[i], kinds[j]] += adjacency[i, j]
            by_chance[kinds[i], kinds[j]] += adjacency.mean()
    kinds = new.x.int().ravel().numpy()
    appeal = np.log((seen.sum(axis=1) + 1) / (by_chance.sum(axis=1) + 1))
    expected = seen[np.ix_(kinds, kinds)], by_chance[np.ix_(kinds, kinds)], appeal[kinds]
    for ours, theirs in zip(by_node(Memory.of(family).recall(new)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@given(seeds=st.lists(st.integers(0, 99), min_size=1, max_size=4), data=st.data())
def test_a_graph_that_is_left_out_leaves_no_trace(seeds, data):
    family, place = [labelled(seed, 8) for seed in seeds], data.draw(st.integers(0, len(seeds) - 1))
    left_out = Memory.of(family).recall(family[place], place)
    never_seen = Memory.of(family[:place] + family[place + 1 :]).recall(family[place])
    for ours, theirs in zip(by_node(left_out), by_node(never_seen), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_equal_features_are_one_kind_however_they_are_stored():
    graph, twin = labelled(0), labelled(0)
    twin.x = torch.where(twin.x == 0, -0.0, twin.x)
    memory = Memory.of([graph])
    for x in twin.x, twin.x.to_sparse():
        twin.x = x
        np.testing.assert_array_equal(*(by_node(memory.recall(one))[0] for one in (graph, twin)))


@pytest.mark.parametrize("x", ["kinds", "none", "constant"])
def test_clues_are_symmetric_and_the_same_by_row_and_by_pair(x):
    graph = labelled(5, 6)
    graph.x = {"kinds": graph.x, "none": None, "constant": torch.ones(12, 1)}[x]
    recall = Memory.of([labelled(1), labelled(2)]).recall(graph)
    traits = _node_features(graph, np.random.default_rng(0))
    evidence = FamilyPairFeatures(adjacency_matrix(graph), traits, recall)
    rows, pairs = by_row(evidence), np.stack(np.triu_indices(12, k=1))
    np.testing.assert_allclose(by_row(evidence, 5), rows[..., 5:], atol=1e-5)
    assert len(rows) == NUM_PAIR_FEATURES
    for order in pairs, pairs[::-1]:
        np.testing.assert_allclose(evidence.of_pairs(order), rows[:, *pairs], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("same_world", "low", "high"), [(True, 0.9, 1), (False, 0.4, 0.6)])
def test_the_model_recalls_links_that_recur_and_invents_none(same_world, low, high):
    def sample(seed):
        world = nx.gnm_random_graph(80, 500, 0 if same_world else seed)
        kept = split_edges(world, validation=0, test=0.3, random_state=seed).train
        return Data(x=torch.eye(80), edge_index=kept.edge_index)

    learner = MetaLinkPredictor(loops=10, random_state=0).fit([sample(i) for i in range(1, 6)])
    split = split_edges(sample(9), validation=0, test=0.9, random_state=0)
    assert low < learner.adapt(split.train).evaluate(split.test)["auc"] < high
