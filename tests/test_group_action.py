"""The model lie-action: against SciPy's exponential, planted circles, and graphs with no signal."""

import functools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag, expm
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, ortho_group
from sklearn.metrics import roc_auc_score

from cclib import GraphEmbedder, read_graph
from cclib.data import cyclic_graphs, small_steps
from cclib.models.whole import Recipe
from cclib.models.whole.action_vae import LieActionVAE, shared_planes
from tests.graphs import seeded

J = np.array([[0, 1], [-1, 0]])
SMALL = {"steps": 5, "hidden_dim": 4, "random_state": 0, "device": "cpu"}
RINGS = cyclic_graphs("ring", 6, random_state=0).draw(0)
NEW = cyclic_graphs("ring", 200, random_state=1)


def quick(graphs=RINGS, **pairs):
    pairs = {"after": graphs[::-1], "turns": 0.04} | pairs
    return GraphEmbedder("lie-action", **SMALL).fit(graphs, **pairs)


@functools.cache
def trained(is_shuffled=False):
    """One factor moves, and the other is content. Shuffled steps hold no signal."""
    rng = np.random.default_rng(0)
    before = cyclic_graphs("ring", 4_000, random_state=rng)
    turns = small_steps(4_000, random_state=rng).sum(axis=1)
    after = before.turned(np.c_[0 * turns, turns]).draw(rng)
    model = GraphEmbedder(
        "lie-action", steps=600, learning_rate=0.012, random_state=0, device="cpu"
    )
    given = rng.permutation(turns) if is_shuffled else turns
    return model.fit(before.draw(rng), after=after, turns=given)


def auc_after(model, turn):
    wanted = NEW.turned([0, turn]).draw(2)
    return roc_auc_score(wanted.ravel(), model.turn(NEW.draw(1), turn).ravel())


@pytest.mark.slow
def test_small_steps_teach_a_far_turn_and_shuffled_ones_do_not():
    assert min(auc_after(trained(), turn) for turn in (0.25, -0.25, 0.5, 7)) > 0.86
    assert auc_after(trained(is_shuffled=True), 0.25) < 0.8


@pytest.mark.slow
def test_the_code_is_the_planted_angle_from_some_origin():
    gaps = trained().transform(NEW.draw(1))[:, 0] - NEW.angles[:, 1]
    assert abs(np.exp(2j * np.pi * gaps).mean()) > 0.9


@pytest.mark.slow
def test_a_traversal_sets_the_angle_and_a_whole_turn_draws_the_same_graph():
    start, half, whole = trained().traverse(RINGS[0], 0, [0.1, 0.6, 1.1])
    assert torch.equal(start.edge_index, whole.edge_index)
    codes = trained().transform([start, half])[:, 0]
    np.testing.assert_allclose(codes, [0.1, 0.6], atol=0.08)


@given(st.integers(0, 99), st.booleans())
def test_the_action_is_scipys_exponential(seed, is_closed):
    model, rng = LieActionVAE(Recipe(0, 2, 4, 3), seeded(seed)), np.random.default_rng(seed)
    z, turns = torch.randn(30, 24, generator=seeded(seed)), rng.uniform(-1, 1, 2)
    model.requires_grad_(False).free *= 20 if is_closed else 2
    model.is_closed = False
    if is_closed:
        model.close(z, is_scale_known=True)
        first, second = model.generators
        assert first.any() and (first @ second - second @ first).abs().max() < 0.01
    expected = z.numpy() @ expm(np.tensordot(turns, model.generators.numpy(), 1))
    moved = model.act(z, torch.tensor(turns).float().expand(30, 2))
    np.testing.assert_allclose(moved, expected, atol=0.01)


@given(st.integers(0, 99))
def test_planted_planes_are_found_in_any_basis(seed):
    planted, turn = (
        [(1, 0), (0, 1), (2, 0), (1, -1), (1, 1)],
        ortho_group.rvs(10, random_state=seed),
    )
    generators = [
        turn @ block_diag(*(w * J for w in row)) @ turn.T for row in zip(*planted, strict=True)
    ]
    axes, found = shared_planes(torch.tensor(np.array(generators)))
    np.testing.assert_allclose(axes.T @ axes, np.eye(10), atol=1e-6)
    signless = [max(tuple(w), tuple(-w)) for w in found.T.numpy().round(5)]
    assert sorted(signless) == sorted(planted)


def test_the_prior_is_a_normal_about_the_template_averaged_round_the_circle():
    model = LieActionVAE(Recipe(0, 1, 4, 3), seeded()).requires_grad_(False)
    model.template.normal_(generator=seeded())
    model.log_spread.fill_(0.3)
    z, generator = torch.randn(5, 24, generator=seeded(1)), model.generators[0].numpy()
    centres = [model.template.numpy() @ expm(t * generator) for t in np.arange(100) / 100]
    densities = [multivariate_normal(c, np.exp(0.6)).logpdf(z.numpy()) for c in centres]
    expected = logsumexp(densities, axis=0, b=1 / 100) + 12 * np.log(2 * np.pi)
    np.testing.assert_allclose(model.log_prior(z, seeded()), expected, atol=1e-3)


def test_edge_lists_in_any_order_give_what_the_matrices_do(tmp_path):
    rings = RINGS.copy()
    rings[0, 23] = rings[0, :, 23] = False  # so that one file leaves a node out
    graphs = []
    for number, matrix in enumerate(rings):
        links = pd.DataFrame(np.argwhere(np.triu(matrix)), columns=["source", "target"])
        links.map("nö {}".format).sample(frac=1, random_state=0).to_csv(
            tmp_path / f"{number}.csv", index=False
        )
        graphs.append(read_graph(tmp_path / f"{number}.csv", quiet=True))
    named = quick(graphs)
    order = [int(name.split()[1]) for name in named.nodes_]
    in_order = rings[:, order][:, :, order]
    expected = quick(in_order).turn(in_order, 0.3)
    np.testing.assert_allclose(named.turn(graphs, 0.3), expected, atol=1e-5)
    named.save(tmp_path / "model")
    loaded = GraphEmbedder.load(tmp_path / "model")
    assert loaded.nodes_ == named.nodes_
    np.testing.assert_array_equal(loaded.turn(graphs, 0.3), named.turn(graphs, 0.3))


def test_numbered_graphs_quiet_hours_and_lists_of_matrices_are_read_as_the_array_is():
    rings = RINGS.copy()
    rings[:2] = False
    graphs = [nx.Graph(np.argwhere(matrix).tolist()[::-1]) for matrix in rings]
    graphs[1] = pd.DataFrame(columns=["source", "target"])
    model, expected = quick(graphs), quick(rings).turn(rings, 0.3)
    for form in graphs, rings, list(rings):
        np.testing.assert_allclose(model.turn(form, 0.3), expected, atol=1e-5)
    np.testing.assert_allclose(model.turn(graphs[2:3], [0, 0.3])[1], expected[2], atol=1e-5)


def test_features_are_not_ignored_in_silence():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, [1.0], "x")
    with pytest.warns(UserWarning, match="only links"):
        quick([graph, graph])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quick(turns=None), "both after and turns"),
        (lambda: quick(after=RINGS[:2]), "each of the 6, not 2"),
        (lambda: quick(turns=[0.1] * 5), "each of the 6 pairs"),
        (lambda: quick(turns=15), "fractions of a circle"),
        (lambda: quick(turns=np.inf), "fractions of a circle"),
        (lambda: quick(turns="an hour"), "must be numbers"),
        (lambda: quick(turns=[[0.1, 0]] * 6), "Coordinate 1 moves in none"),
        (lambda: quick(turns=np.full((6, 4), 0.1)), "1 to 3 coordinates"),
        (lambda: quick().turn(RINGS, np.timedelta64(12, "h")), "fractions of a circle"),
        (lambda: GraphEmbedder("lie-action").fit(RINGS, RINGS), "as after="),
        (lambda: quick([nx.path_graph("abc")] * 2).turn(np.ones((1, 3, 3)), 0), "'a' to 'c'"),
        (lambda: quick(RINGS[0]), r"\(graphs, nodes, nodes\)"),
        (lambda: quick(RINGS * np.nan), "no NaN"),
        (lambda: quick([nx.path_graph(257)] * 2), "257 in all"),
        (lambda: quick().turn([nx.path_graph(25)], 0.5), r"graphs\[0\]: The node 24"),
        (lambda: quick().turn(RINGS, [0.5, 0.5]), "by must be"),
        (lambda: GraphEmbedder().fit(RINGS, after=RINGS, turns=0.1), "Only the model lie-action"),
        (lambda: GraphEmbedder(**SMALL).fit([nx.path_graph(3)] * 2).turn(RINGS, 1), "traverse"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
