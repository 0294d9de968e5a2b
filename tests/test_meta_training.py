"""The two loops, against finite differences, torch's own optimiser and a closed form."""

import copy
from dataclasses import replace
from itertools import islice
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn

from cclib import training as meta_training
from cclib.data import as_graph, split_edges
from cclib.models.meta_graph import (
    CCMetaGraph,
    Example,
    MetaGraph,
    MetaModel,
    Task,
    split_support_query,
)
from cclib.models.meta_graph_plus import CCMetaGraphPlus
from cclib.training import adapt, inner_loop, meta_loss, outer_loop
from tests.graphs import seeded, two_camps


def exact(kind):
    """Return a small model in double precision, away from its start, and a task for it."""
    rng = np.random.default_rng(0)
    example = split_support_query(as_graph(two_camps(0, 24)), 0.4, None, rng)
    model = kind(2, 4, 3, generator=seeded()).double()
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(torch.randn(weight.shape, generator=seeded()), alpha=0.1)
        model.signature.head_weight.mul_(0.1)  # so that the tanh is not flat
    return model, model.make_task(example, rng)


def slope_by_differences(loss, weight, direction, width=1e-6):
    values, start = [], weight.detach().clone()
    for sign in 1, -1:
        weight.data = start + sign * width * direction
        values.append(loss().item())
    weight.data = start
    return (values[0] - values[1]) / (2 * width)


@pytest.mark.parametrize("clip", [1e-2, 1e6], ids=["clipped", "free"])
@pytest.mark.parametrize("kind", [MetaGraph, CCMetaGraph])
def test_the_meta_gradient_is_the_slope_of_the_meta_loss(monkeypatch, kind, clip):
    monkeypatch.setattr(meta_training, "MAX_GRADIENT_NORM", clip)
    model, task = exact(kind)
    rate = 0.05 / min(clip, 1)
    # The inner loop treats its signature as a constant, so the differences must too.
    constant, sign = model.graph_signature(task.support).detach(), model.graph_signature
    model.graph_signature = lambda problem: constant if problem is task.support else sign(problem)

    def loss(second_order=True):
        return meta_loss(model, task, 3, rate, seeded(), second_order)

    names, weights = zip(*model.named_parameters(), strict=True)
    full, first_order = (torch.autograd.grad(loss(order), weights) for order in (True, False))
    for name, weight, slope, rough in zip(names, weights, full, first_order, strict=True):
        direction = torch.randn(weight.shape, generator=seeded(), dtype=torch.float64)
        expected = slope_by_differences(loss, weight, direction)
        assert (slope * direction).sum().item() == pytest.approx(expected, rel=1e-5), name
        if not name.startswith("signature"):
            assert (rough * direction).sum().item() != pytest.approx(expected, rel=1e-3), name


def test_the_plus_models_meta_gradient_is_too():
    rng = np.random.default_rng(0)
    model = CCMetaGraphPlus(2, 4, 3, generator=seeded())
    examples = [split_support_query(as_graph(two_camps(i)), 0.3, None, rng) for i in range(2)]
    task = model.make_training_tasks(examples, rng)[0]
    nn.init.normal_(model.decoder.output_weight, generator=seeded())

    def loss(second_order=True):
        return meta_loss(model, task, 2, 0.3, seeded(), second_order)

    weight = model.decoder.linear_weight
    (full,), (rough,) = (torch.autograd.grad(loss(order), weight) for order in (True, False))
    direction = rough / rough.norm()
    expected = slope_by_differences(loss, weight, direction, width=1e-3)  # single precision
    assert (full @ direction).item() == pytest.approx(expected, rel=0.03)
    assert (rough @ direction).item() != pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("second_order", [True, False])
def test_the_inner_loop_is_torchs_clipped_sgd_on_the_encoder_alone(second_order):
    model, task = exact(CCMetaGraph)
    before, twin, generator = copy.deepcopy(model.state_dict()), copy.deepcopy(model), seeded()
    optimiser = torch.optim.SGD(twin.encoder.parameters(), lr=0.2)
    for _ in range(4):
        optimiser.zero_grad()
        twin(task.support, twin.graph_signature(task.support).detach(), generator).backward()
        nn.utils.clip_grad_norm_(twin.encoder.parameters(), 1.0)
        optimiser.step()
    ours = next(islice(inner_loop(model, task, 0.2, seeded(), second_order), 4, None))
    torch.testing.assert_close(ours, twin.inner_weights(), rtol=0, atol=1e-5)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


class Bowl(MetaModel):
    """The loss of a problem (c, t) is c(θ − t)² / 2."""

    make_task = embed = scorer = None

    def __init__(self):
        super().__init__()
        self.theta = nn.Parameter(torch.zeros(()))

    def inner_weights(self):
        return {"theta": self.theta}

    def graph_signature(self, problem):
        return None

    def forward(self, problem, signature, generator):
        return problem[0] * (self.theta - problem[1]) ** 2 / 2


@pytest.mark.slow
@pytest.mark.parametrize(("second_order", "power"), [(True, 2), (False, 1)])
def test_the_outer_loop_finds_the_start_that_theory_gives(second_order, power):
    bowls, model, rate = np.array([(1.0, 0.4), (0.25, -0.4)]), Bowl(), 0.6
    model.anneals = True
    settings = {"loops": 600, "learning_rate": 0.005, "inner_steps": 1, "inner_rate": rate}
    tasks, rng = [Task(bowl, bowl) for bowl in bowls.tolist()], np.random.default_rng(0)
    losses = list(outer_loop(model, tasks, **settings, second_order=second_order, rng=rng))
    curvatures, targets = bowls.T
    expected = np.average(targets, weights=curvatures * (1 - rate * curvatures) ** power)
    assert len(losses) == 600 and model.theta.item() == pytest.approx(expected, abs=0.01)


@pytest.fixture
def new_graph():
    split = split_edges(two_camps(5), validation=0.3, test=0.3, random_state=0)
    model = MetaGraph(2, generator=seeded())
    task = model.make_task(Example(split.train, split.test.links[:, :0]), np.random.default_rng(0))
    return model, task, split.validation


def test_adaptation_keeps_the_step_that_is_best_on_validation(new_graph):
    model, task, validation = new_graph
    chosen = adapt(model, task, 95, 0.3, seeded(), validation)
    assert list(chosen.validation_auc.index) == [*range(10), *range(10, 100, 10), 95]
    assert 0 < chosen.step == chosen.validation_auc.idxmax() < 95
    plain = adapt(model, task, chosen.step, 0.3, seeded(), None)
    np.testing.assert_array_equal(plain.codes, chosen.codes)


def test_adaptation_gives_up_when_nothing_improves(new_graph):
    model, task, validation = new_graph
    result = adapt(model, task, 1_000, 1e-30, seeded(), validation)
    assert (result.step, result.validation_auc.index[-1]) == (0, meta_training.PATIENCE)


def test_validation_works_out_its_pair_features_once_and_scores_as_fresh_ones_do(monkeypatch):
    split = split_edges(two_camps(5), validation=0.3, test=0.3, random_state=0)
    model, rng = CCMetaGraphPlus(2, 4, 3, generator=seeded()), np.random.default_rng(0)
    (task,) = model.make_training_tasks([Example(split.train, split.test.links)], rng)
    pair_features = Mock(wraps=task.query.pair_features, device=torch.device("cpu"))
    task = replace(task, query=replace(task.query, pair_features=pair_features))
    kept = adapt(model, task, 5, 0.3, seeded(), split.validation)
    assert pair_features.of_pairs.call_count == 2 and kept.scorer.pair_features is pair_features

    monkeypatch.setattr(CCMetaGraphPlus, "for_validation", MetaModel.for_validation)
    fresh = adapt(model, task, 5, 0.3, seeded(), split.validation)
    assert pair_features.of_pairs.call_count == 2 + 2 * 6
    assert kept.validation_auc.equals(fresh.validation_auc) and fresh.validation_auc.nunique() > 1
