import numpy as np
import pytest

from cclib import load_results
from cclib.data import cyclic_graphs
from cclib.experiments import check_against_stored
from cclib.experiments.studies import group_actions
from cclib.models.whole import Recipe

RUN = {"family": "ring", "seed": 0, "steps": 3}


@pytest.fixture(autouse=True)
def few_pairs(monkeypatch):
    monkeypatch.setattr(group_actions, "PAIRS", 200)


@pytest.mark.parametrize("rival", group_actions.RIVALS)
def test_a_rival_has_as_many_weights_and_candidates_as_the_group(rival):
    def weights(kind):
        return sum(weight.numel() for weight in kind(Recipe(0, 2, 48, 24)).parameters())

    ratio = weights(group_actions.MODELS[rival]) / weights(group_actions.LieActionVAE)
    tried = load_results("action_search").groupby("model")[["steps", "learning_rate", "beta"]]
    assert 0.95 < ratio < 1.1
    np.testing.assert_equal(*(tried.get_group(name).to_numpy() for name in (rival, "lie")))


def test_held_out_angles_are_in_no_training_graph_and_in_every_answer(monkeypatch):
    drawn, draw = [], group_actions.CyclicGraphs.draw
    monkeypatch.setattr(
        group_actions.CyclicGraphs, "draw", lambda g, rng: drawn.append(g) or draw(g, rng)
    )
    run = RUN | {"model": "lie", "condition": "held out"}
    group_actions.fit(run)
    assert [group_actions.is_held_out(graphs).sum() for graphs in drawn] == [0, 0]
    drawn.clear()
    monkeypatch.setattr(group_actions, "TURNS", [0.5])
    group_actions.ACTION_LIMITS.execute(run | {"model": "truth"}, None, "cpu")
    assert [group_actions.is_held_out(graphs).mean() for graphs in drawn] == [0, 1]


def test_only_the_perceptron_can_break_the_group_law():
    graphs = cyclic_graphs("ring", 50, random_state=0)
    for model in group_actions.MODELS:
        embedder = group_actions.fit(RUN | {"model": model})
        errors = group_actions.condition_errors(embedder, graphs, np.eye(2), 0)
        assert (errors["law_error"] > 0.01) == (model == "perceptron")


def test_a_shift_does_not_pass_for_the_group():
    rows = load_results("group_actions").query("model == 'additive'").assign(model="lie")
    with pytest.raises(AssertionError, match=r"ring, lie, 0\.5: auc is"):
        check_against_stored("group_actions", rows)
