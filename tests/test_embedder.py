import functools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from cclib import GraphEmbedder, read_graph
from cclib.data import factor_graphs
from cclib.metrics import rank_correlations
from cclib.models.whole import GraphBatch, LieVAE
from cclib.nn import commutator_penalty, distance_from_linear, hessian_penalty
from cclib.registry import WHOLE_MODELS
from tests.graphs import pair_set, seeded, small_graphs

GRAPHS, FACTORS = factor_graphs("erdos-renyi", 320, random_state=0)
SHAPES = [make(size) for size in range(4, 24) for make in (nx.cycle_graph, nx.wheel_graph)]
each_model = pytest.mark.parametrize("name", list(WHOLE_MODELS))
each_level = pytest.mark.parametrize("latents", ["graph", "node"])


def quick(name="lie-vae", **settings):
    return GraphEmbedder(name, **{"steps": 10, "random_state": 0, "device": "cpu"} | settings)


@functools.cache
def trained(latents):
    steps = 400 if latents == "graph" else 200
    return quick("lie-vae-conditional", latents=latents, steps=steps, coordinates=4).fit(GRAPHS)


@functools.cache
def on_shapes(name, latents):
    return quick(name, latents=latents).fit(SHAPES)


@functools.cache
def basis_with(hessian_weight=0, commutator_weight=0):
    embedder = quick(hessian_weight=hessian_weight, commutator_weight=commutator_weight, steps=60)
    return torch.tensor(embedder.fit(SHAPES[:10]).basis_)


@pytest.mark.slow
@each_level
def test_a_traversal_moves_the_factor_that_its_coordinate_follows(latents):
    embedder = trained(latents)
    follows = rank_correlations(embedder.transform(GRAPHS), FACTORS)[:, 0]
    coordinate = int((follows * embedder.code_std_).argmax())
    frames = embedder.traverse(GRAPHS[0], coordinate)
    links = sorted((pair_set(frame.edge_index) for frame in frames), key=len)
    assert follows[coordinate] > 0.9 and len(links[0]) < 40 and len(links[-1]) > 150
    assert len(links[1] - links[-1]) <= 2  # the same random numbers, so links come and stay
    others = np.delete(frames[0].code.numpy() - embedder.transform(GRAPHS[:1])[0], coordinate)
    assert np.abs(others).max() < 1e-5


@pytest.mark.slow
@each_level
def test_a_graphs_own_code_rebuilds_its_density_and_its_features(latents):
    embedder, errors = trained(latents), []
    for graph, code in zip(GRAPHS[:40], embedder.transform(GRAPHS[:40]), strict=True):
        (frame,) = embedder.traverse(graph, 0, code[0])
        density = (frame.link_probability.sum() - graph.num_edges) / 380
        errors.append([density, frame.x.mean() - graph.x.mean()])
    assert (np.abs(errors).mean(axis=0) < [0.06, 1.5]).all()


@pytest.mark.slow
@each_level
def test_shuffling_t_hurts_the_conditional_decoder(latents):
    module, batch = trained(latents).module_, GraphBatch(GRAPHS)
    with torch.no_grad():
        z, t = module.encode(batch)
        own, shuffled = (
            module.reconstruction(module.z_hat(codes, z), batch, seeded())
            for codes in (t, t[torch.randperm(len(t), generator=seeded())])
        )
    assert shuffled["links"] > 1.5 * own["links"] and shuffled["features"] > 1.1 * own["features"]


@pytest.mark.slow
@each_model
@each_level
@settings(max_examples=6)
@given(small_graphs(min_nodes=1), st.lists(small_graphs(), max_size=3), st.randoms())
def test_a_code_depends_on_neither_node_order_nor_batch_mates(name, latents, graph, mates, random):
    embedder = on_shapes(name, latents)
    shuffled = nx.empty_graph(random.sample(list(graph), len(graph)))
    shuffled.add_edges_from(graph.edges)
    among_others = embedder.transform([*mates, shuffled, SHAPES[0]])[-2]
    np.testing.assert_allclose(among_others, embedder.transform([graph])[0], atol=1e-4)


@pytest.mark.slow
@each_level
def test_nor_when_nodes_have_features(latents):
    order = torch.randperm(20, generator=seeded())
    moved = Data(x=GRAPHS[0].x[order], edge_index=order.argsort()[GRAPHS[0].edge_index])
    first, other, again = trained(latents).transform([GRAPHS[0], GRAPHS[1], moved])
    assert np.abs(first - again).max() < 1e-4 < np.abs(first - other).max()


def test_with_unit_weights_the_loss_is_minus_the_elbo():
    ones = dict.fromkeys(["beta", "initial_beta", "feature_weight"], 1)
    terms = quick(**ones, hessian_weight=0, commutator_weight=0).fit(SHAPES).history_
    elbo = terms.eval("entropy - links - features - kl - matching")
    np.testing.assert_allclose(terms["loss"], -elbo, rtol=1e-5)


def test_each_weight_falls_on_its_own_term():
    weights = {"feature_weight": 3, "hessian_weight": 500, "commutator_weight": 700}
    terms = quick(beta=0.5, initial_beta=8, **weights).fit(SHAPES).history_
    terms["beta"] = [*np.geomspace(8, 0.5, 8), 0.5, 0.5]  # it falls over 70% of the steps
    total = (
        "links + 3 * features + beta * (kl + matching - entropy) + 500 * hessian + 700 * commutator"
    )
    np.testing.assert_allclose(terms["loss"], terms.eval(total), rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weight", "penalty"),
    [("hessian_weight", hessian_penalty), ("commutator_weight", commutator_penalty)],
)
def test_a_penalty_shrinks_what_it_measures(weight, penalty):
    assert penalty(basis_with(**{weight: 1e4})) < penalty(basis_with()) / 10


@pytest.mark.slow
@each_model
def test_a_seed_repeats_and_global_state_is_left_alone(name):
    state = torch.get_rng_state()
    with torch.inference_mode():
        again = quick(name, latents="node").fit_transform(iter(SHAPES))
    np.testing.assert_array_equal(again, on_shapes(name, "node").transform(SHAPES))
    assert torch.equal(torch.get_rng_state(), state)
    assert (quick(name, latents="node", random_state=1).fit_transform(SHAPES) != again).all()


def test_a_factory_gives_what_its_name_gives_but_cannot_be_saved(tmp_path):
    def factory(recipe, generator):
        return LieVAE(recipe, generator)

    own, named = clone(quick(factory, latents="graph")).fit(SHAPES), on_shapes("lie-vae", "graph")
    np.testing.assert_array_equal(own.transform(SHAPES), named.transform(SHAPES))
    with pytest.raises(ValueError, match="built by factory: code is not saved"):
        own.set_params(model="lie-vae").save(tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_it_works_in_a_pipeline_and_names_its_columns():
    labels = [0, 1] * 20
    assert (
        make_pipeline(quick(), LogisticRegression()).fit(SHAPES, labels).score(SHAPES, labels) == 1
    )
    table = clone(quick(coordinates=2)).set_output(transform="pandas").fit_transform(SHAPES)
    assert list(table) == ["graphembedder0", "graphembedder1"]


@each_level
def test_odd_graphs_and_wild_features_give_finite_codes(latents):
    graphs = [nx.empty_graph(1), nx.empty_graph(4), nx.complete_graph(5), nx.star_graph(9)]
    for graph in graphs:
        for node in graph:
            graph.nodes[node]["x"] = [3.0, 0.0, 1e30 * (node == 9), 1e-30 * node]
    embedder = quick(latents=latents, steps=30, batch_nodes=1).fit(graphs)
    assert len(np.unique(embedder.transform(graphs), axis=0)) == 4
    assert embedder.traverse(graphs[0], 0, [1])[0].x[0, 1] in (0, 1)


def test_size_decides_the_latents_and_a_larger_graph_still_gets_a_code():
    large, pooled = nx.path_graph(65), on_shapes("lie-vae", "graph")
    assert quick(steps=0).fit(SHAPES).latents_ == "graph"
    assert quick(steps=0).fit([*SHAPES, large]).latents_ == "node"
    assert pooled.transform([large]).shape == (1, 8)
    with pytest.raises(ValueError, match="up to 23 nodes, not 65"):
        pooled.traverse(large, 0)


def test_features_from_files_are_matched_by_name_and_nodes_keep_theirs(tmp_path):
    def graph(table):
        (tmp_path / "links.csv").write_text("source,target\nAnn,Bo\nBo,Cy\n")
        (tmp_path / "nodes.csv").write_text(table)
        return read_graph(tmp_path / "links.csv", tmp_path / "nodes.csv", quiet=True)

    first = graph("name,age,team\nAnn,30.5,red\nBo,41,blue\nCy,52,red\n")
    same = graph("name,team,age\nCy,red,52\nAnn,red,30.5\nBo,blue,41\n")
    embedder = quick().fit([first, graph("name,age,team\nAnn,9,red\nBo,7,green\nCy,8.5,red\n")])
    np.testing.assert_allclose(*embedder.transform([first, same]), atol=1e-6)
    (frame,) = embedder.traverse(same, 0, 0)
    assert frame.node_names == ["Ann", "Bo", "Cy"] and len(frame.feature_names) == frame.x.shape[1]


@pytest.mark.parametrize(
    ("settings", "graphs", "message"),
    [
        ({}, SHAPES[0], "Put it in a list"),
        ({}, Batch.from_data_list(GRAPHS[:2]), "to_data_list"),
        ({}, DataLoader(GRAPHS, 32), "pass its dataset"),
        ({}, pd.DataFrame({"graph": GRAPHS[:1]}), "pass that column"),
        ({}, [], "empty"),
        ({}, SHAPES[:1], "at least two"),
        ({}, [SHAPES[0], nx.Graph()], r"graphs\[1\]: The graph has no nodes"),
        ({}, [SHAPES[0], GRAPHS[0]], r"graphs\[1\]: The graph has 64 features"),
        ({"latents": "graph"}, [SHAPES[0], nx.path_graph(257)], "Use latents='node'"),
        ({"basis": "round"}, SHAPES, "stretch, corner, random"),
        ({"profile": "no"}, SHAPES, "True or False"),
        ({"rebuild_profile": "yes"}, SHAPES, "True or False"),
        ({"name": "vgae"}, SHAPES, "lie-vae, lie-vae-conditional, beta-vae"),
        ({"coordinates": 257}, SHAPES, "limited to 256"),
        ({"initial_beta": 0}, SHAPES, "initial_beta must be"),
        ({"hessian_weight": -1}, SHAPES, "hessian_weight must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused(settings, graphs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quick(**settings).fit(graphs)


@pytest.mark.parametrize(
    ("coordinate", "values", "message"),
    [(8, None, "below 8"), (-1, None, "at least 0"), (0, [np.nan], "finite"), (0, 1e30, "too far")],
)
def test_a_bad_traversal_is_refused(coordinate, values, message):
    with pytest.raises(ValueError, match=message):
        on_shapes("lie-vae", "graph").traverse(SHAPES[0], coordinate, values)


def test_a_fit_that_diverges_says_so_and_leaves_the_earlier_one_whole():
    embedder = quick()
    with pytest.raises(NotFittedError):
        embedder.transform(SHAPES)
    codes = embedder.fit_transform(SHAPES)
    with pytest.raises(FloatingPointError, match="Lower learning_rate"):
        embedder.set_params(learning_rate=1e6).fit(SHAPES)
    np.testing.assert_array_equal(embedder.transform(SHAPES), codes)


def test_without_the_profile_it_counts_neighbours_but_not_triangles():
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    graphs = [triangles, nx.cycle_graph(6), nx.complete_graph(6)]
    given, raw = (quick(profile=profile).fit(graphs) for profile in (True, False))
    assert np.ptp(given.transform(graphs[:2]), axis=0).max() > 0.01
    twice, once, complete = raw.transform(graphs)
    assert np.abs(twice - once).max() < 1e-5 and np.abs(once - complete).max() > 0.01
    assert not raw.history_["features"].any()  # nor is it taught the profile as a target


@pytest.mark.slow
def test_training_cannot_shrink_the_default_group_until_it_is_linear():
    model = GraphEmbedder(steps=150, random_state=0).fit(SHAPES)
    np.testing.assert_allclose(np.linalg.norm(model.basis_, axis=(1, 2)), 0.5, atol=0.01)
    assert distance_from_linear(*map(torch.tensor, (model.basis_, model.transform(SHAPES)))) > 0.1
