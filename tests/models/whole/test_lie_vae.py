"""Each term of the two ELBOs, against torch.distributions."""

from types import SimpleNamespace

import networkx as nx
import pytest
import torch
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.nn.functional import softplus

from cclib.data import as_graph
from cclib.models.whole import BetaVAE, ConditionalLieVAE, GraphBatch, LieVAE, Recipe
from cclib.models.whole.lie_vae import AttributeScale
from tests.graphs import seeded

KINDS = [LieVAE, ConditionalLieVAE, BetaVAE]
each_level = pytest.mark.parametrize("slots", [9, None], ids=["graph", "node"])


@pytest.fixture
def graphs():
    members = [as_graph(g) for g in (nx.wheel_graph(7), nx.empty_graph(1), nx.path_graph(5))]
    for seed, graph in enumerate(members):
        graph.x = 5 * torch.randn(graph.num_nodes, 2, generator=seeded(seed))
        graph.x[:, 1] = graph.x[:, 1] > 0
    return members


def built(kind, slots, batch):
    model = kind(Recipe(2, coordinates=3, hidden_dim=8, slots=slots), seeded())
    model.scale.fit(batch.attributes)
    return model.requires_grad_(False)


def link_loss(model, decoded, batch):
    pairs = (batch.owner[:, None] == batch.owner).triu(1).nonzero().T
    is_link = torch.tensor(batch.adjacency.toarray(), dtype=torch.float32)[*pairs]
    logits = model.graph_decoder.logits(decoded.links, batch, pairs)
    return -Bernoulli(logits=logits).log_prob(is_link).sum()


@each_level
@pytest.mark.parametrize("kind", [LieVAE, ConditionalLieVAE])
def test_the_terms_are_those_of_the_elbo(graphs, kind, slots):
    batch = GraphBatch(graphs)
    model, generator = built(kind, slots, batch), seeded(1)
    scaled = model.scale(batch.attributes)
    mean, log_std = model.graph_encoder(batch, scaled)
    q_z = Normal(mean, log_std.exp())
    z = q_z.mean + q_z.stddev * torch.randn(mean.shape, generator=generator)
    mean, log_std = model.group_encoder(z)
    q_t = Normal(mean, log_std.exp())
    t = q_t.mean + q_t.stddev * torch.randn(mean.shape, generator=generator)
    element = torch.matrix_exp(torch.einsum("nk,kbij->nbij", t, model.group_decoder.basis))
    decoded = model.graph_decoder(model.z_hat(t, z), batch)
    centre, spread = decoded.attributes.chunk(2, dim=1)
    numbers = Normal(centre[:, 0], 0.1 + softplus(spread[:, 0])).log_prob(scaled[:, 0])
    flags = Bernoulli(logits=centre[:, 1]).log_prob(batch.attributes[:, 1])
    expected = {
        "features": -(numbers + flags).sum(),
        "kl": kl_divergence(q_t, Normal(0, 1)).sum(),
        "matching": -Normal((element - torch.eye(2)).flatten(1), 0.1).log_prob(z).sum(),
        "entropy": q_z.entropy().sum(),
    }
    if slots:
        expected["links"] = link_loss(model, decoded, batch)
    terms = model(batch, seeded(1))
    for name, total in expected.items():
        assert terms[name].item() == pytest.approx(total.item() / (3 if slots else 13), rel=1e-4), (
            name
        )


def test_sampled_pairs_give_the_full_link_term_on_average(graphs):
    batch = GraphBatch(graphs)
    model, generator = built(LieVAE, None, batch), seeded()
    decoded = model.graph_decoder(2 * torch.randn(13, 12, generator=generator), batch)
    draws = [model.graph_decoder.link_loss(decoded.links, batch, generator) for _ in range(300)]
    assert 0.99 < torch.stack(draws).mean() / link_loss(model, decoded, batch) < 1.01


@each_level
def test_the_decoder_never_sees_a_link_or_a_feature(graphs, slots):
    batch = GraphBatch(graphs)
    model = built(LieVAE, slots, batch)
    blind = SimpleNamespace(sizes=batch.sizes, owner=batch.owner, slots=batch.slots)
    z_hat, pairs = torch.randn(3 if slots else 13, 12, generator=seeded()), batch.links
    seeing, unseeing = (model.graph_decoder(z_hat, one) for one in (batch, blind))
    torch.testing.assert_close(seeing, unseeing)
    logits = model.graph_decoder.logits
    torch.testing.assert_close(
        logits(seeing.links, blind, pairs.flip(0)), logits(seeing.links, batch, pairs)
    )


@each_level
@pytest.mark.parametrize("kind", KINDS)
def test_every_weight_learns(graphs, kind, slots):
    batch = GraphBatch(graphs)
    model = built(kind, slots, batch).requires_grad_()
    sum(model(batch, seeded()).values()).backward()
    assert [key for key, weight in model.named_parameters() if not weight.grad.any()] == []


@each_level
def test_all_three_models_start_with_the_same_encoder(graphs, slots):
    batch = GraphBatch(graphs)
    first, *others = (built(kind, slots, batch).embed(batch) for kind in KINDS)
    assert all(torch.equal(first, other) for other in others)


def test_the_conditional_decoder_reads_just_the_part_of_z_that_t_cannot_say(graphs):
    model = built(ConditionalLieVAE, 9, GraphBatch(graphs))
    t, z = torch.randn(3, 3, generator=seeded()), torch.randn(3, 12, generator=seeded(1))
    along = t.flip(0) @ model.group_decoder.basis.flatten(1)
    torch.testing.assert_close(model.z_hat(t, z + along), model.z_hat(t, z))
    assert (model.z_hat(t, z.flip(1)) - model.z_hat(t, z)).norm() > 0.5


@each_level
@pytest.mark.parametrize("kind", KINDS)
def test_a_prepared_batch_gives_the_same_terms_and_leaves_the_original_alone(graphs, kind, slots):
    batch = GraphBatch(graphs)
    model = built(kind, slots, batch)
    ours, expected = model(model.prepare(batch), seeded(1)), model(GraphBatch(graphs), seeded(1))
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)
    model.scale.fit(3 * batch.attributes)
    assert torch.equal(model.embed(batch), model.embed(GraphBatch(graphs)))


def test_attributes_with_no_binary_column_are_all_gaussian():
    values, predicted = torch.randn(6, 6, generator=seeded()).split([2, 4], dim=1)
    scale = AttributeScale(2)
    scale.fit(values)
    expected = -Normal(predicted[:, :2], 0.1 + softplus(predicted[:, 2:])).log_prob(values).sum()
    torch.testing.assert_close(scale.loss(predicted, values), expected)
