import numpy as np
import pytest

from cclib.data import cyclic_graphs, small_steps


def test_turning_both_factors_of_a_ring_by_a_node_renames_the_nodes():
    graphs = cyclic_graphs("ring", 3, random_state=0)
    renamed = np.roll(graphs.probabilities(), 1, axis=(1, 2))
    np.testing.assert_allclose(graphs.turned(1 / 24).probabilities(), renamed, atol=1e-5)


def test_the_second_factor_of_a_torus_slides_along_the_rows():
    graphs = cyclic_graphs("torus", 3, random_state=0)
    slid = np.roll(graphs.probabilities().reshape(3, 6, 6, 6, 6), 1, axis=(2, 4))
    np.testing.assert_allclose(
        graphs.turned([0, 1 / 6]).probabilities().ravel(), slid.ravel(), atol=1e-5
    )


@pytest.mark.parametrize("family", ["ring", "torus"])
def test_links_are_drawn_as_often_as_they_should_be_and_half_a_turn_matters(family):
    graphs = cyclic_graphs(family, 500, random_state=0)
    drawn, chances = graphs.draw(1), graphs.probabilities()
    assert (drawn == drawn.swapaxes(1, 2)).all() and not drawn.diagonal(0, 1, 2).any()
    assert drawn[chances > 0.5].mean() == pytest.approx(chances[chances > 0.5].mean(), abs=0.01)
    for half in np.eye(2) / 2:
        assert np.abs(graphs.turned(half).probabilities() - chances).mean() > 0.1


def test_a_small_step_moves_one_factor():
    steps = small_steps(200, random_state=0)
    assert ((steps != 0).sum(axis=1) == 1).all() and 0.04 < np.abs(steps).max() <= 1 / 24
