"""The hand-written step against autograd on the modules, torch's Adam and the plain sampler."""

import copy

import networkx as nx
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.data import Data

from cclib import split_edges
from cclib.data.graph import as_graph, links_of
from cclib.data.pairs import NonLinks, number_pairs
from cclib.models import CCVGAE, VGAE, SparseGraph, kernels
from cclib.models.fused import BatchedAdam, FusedCCVGAE, FusedVGAE, NonLinkSampler
from cclib.nn.gcn import MAX_LOG_STD
from tests.engines import compiled, plain
from tests.graphs import seeded, small_graphs


def assert_as_autograd(models, graphs, steps=2):
    twins = copy.deepcopy(models)
    stack = (FusedCCVGAE if isinstance(models[0], CCVGAE) else FusedVGAE)(models, graphs)
    ours, theirs = ([seeded(run) for run in range(len(models))] for _ in range(2))
    for _ in range(steps):  # the second finds the arrays that the first has used
        terms, gradients = stack.terms_and_gradients(ours)
        for run, (twin, graph) in enumerate(zip(twins, graphs, strict=True)):
            twin.zero_grad()
            expected = twin(graph, theirs[run])
            expected["loss"].backward()
            assert list(terms) == list(expected)
            assert_close({name: term[run] for name, term in terms.items()}, expected)
            slopes = {name: w.grad for name, w in twin.named_parameters() if w.grad is not None}
            assert_close({name: slope[run] for name, slope in gradients.items()}, slopes)


def three_models(kind, size, latent_dim):
    own = [{"alpha": a, "beta": b, "phi_start": 0.1} for a, b in [(1, 1), (0, 30), (7, 0)]]
    own = own if kind is CCVGAE else [{}] * 3
    return [
        kind(size, 5, latent_dim, kl_weight=run, generator=seeded(run), **own[run]).double()
        for run in range(3)
    ]


@pytest.fixture(params=[plain, pytest.param(compiled, marks=pytest.mark.slow)])
def either_way(request):
    with request.param():
        yield


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("has_features", [True, False])
@pytest.mark.parametrize("latent_dim", [1, 4])
@pytest.mark.parametrize("kind", [VGAE, CCVGAE])
def test_each_run_has_its_own_terms_and_gradients(club, kind, latent_dim, has_features):
    club.x = club.x if has_features else None
    parts = (split_edges(club, random_state=seed).train for seed in range(3))
    graphs = [SparseGraph(part, dtype=torch.float64) for part in parts]
    assert_as_autograd(three_models(kind, graphs[0].num_features, latent_dim), graphs)


@pytest.mark.slow
@given(small_graphs(min_nodes=3, min_links=1))
def test_any_small_graph_has_the_gradients_of_autograd(graph):
    assume(nx.density(graph) < 1)
    inputs = SparseGraph(graph, dtype=torch.float64)
    for way in plain, compiled:
        with way():
            assert_as_autograd(three_models(CCVGAE, len(graph), 2)[:2], [inputs] * 2, steps=1)


@pytest.mark.slow
def test_the_compiled_loss_stays_exact_over_thousands_of_pairs():
    graph = SparseGraph(nx.gnm_random_graph(200, 3_000, seed=0), dtype=torch.float64)
    with compiled():
        assert_as_autograd(three_models(VGAE, 200, 4)[:1], [graph], steps=1)


@pytest.mark.usefixtures("either_way")
def test_no_gradient_passes_a_capped_deviation(club):
    graph, model = SparseGraph(club, dtype=torch.float64), VGAE(11, generator=seeded()).double()
    model.encoder.head_weight.data[:, 16:] *= 100
    assert 0 < (model.encode(graph)[1] == MAX_LOG_STD).float().mean() < 0.5
    assert_as_autograd([model], [graph])


@given(small_graphs(min_nodes=3, min_links=1), st.integers(0, 99))
def test_the_sampler_draws_what_the_plain_one_does(graph, seed):
    assume(nx.density(graph) < 1)
    size = len(graph)
    mirrored = as_graph(graph)
    mirrored.edge_index = size - 1 - mirrored.edge_index
    graphs = [SparseGraph(graph), SparseGraph(mirrored)]
    sampler = NonLinkSampler(torch.stack([one.links for one in graphs], dim=1), size)
    rows, columns, starts = sampler.draw([seeded(seed), seeded(seed + 1)])
    plain = [one.sample_non_links(seeded(seed + i)) + i * size for i, one in enumerate(graphs)]
    assert torch.equal(torch.stack([rows, columns]), torch.cat(plain, dim=1))
    assert torch.equal(starts, torch.searchsorted(rows, torch.arange(2 * size)))


@pytest.mark.slow
def test_the_sampler_does_not_overflow_on_millions_of_nodes():
    ends = torch.randint(3_000_000, (2, 1_000), generator=seeded())
    links = links_of(as_graph(Data(edge_index=ends, num_nodes=3_000_000)))
    drawn = NonLinkSampler(links[:, None], 3_000_000).draw([seeded()])[:2]
    assert torch.equal(torch.stack(drawn), NonLinks(links, 3_000_000).sample(1_000, seeded()))
    places = torch.randint(len(NonLinks(links, 3_000_000)), (1_000,), generator=seeded())
    arrays = (one.numpy() for one in (places, *number_pairs(links, 3_000_000)))
    assert kernels.non_links(*arrays).tolist() == torch.stack(drawn).tolist()


def test_each_run_moves_as_under_its_own_adam():
    rates, weights = [0.1, 0.003, 0.1], torch.randn(3, 4, 5, generator=seeded())
    twins = [weight.clone().requires_grad_() for weight in weights]
    ours = BatchedAdam({"weight": weights}, [{"weight": rate} for rate in rates])
    theirs = [torch.optim.Adam([twin], rate) for twin, rate in zip(twins, rates, strict=True)]
    for slopes in torch.randn(6, 3, 4, 5, generator=seeded(1)):
        ours.step({"weight": slopes.clone()})
        for twin, optimiser, slope in zip(twins, theirs, slopes, strict=True):
            twin.grad = slope
            optimiser.step()
    assert_close(weights, torch.stack(twins))
