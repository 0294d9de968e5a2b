import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from cclib import plots
from cclib.data import factor_graphs
from cclib.metrics import molecule_properties


def test_a_graph_separates_hidden_links_and_keeps_names_as_text():
    figure = plots.plot_graph(nx.cycle_graph(["$\\x$", "b", "c", "d"]), [("c", "b")], ["$\\x$"])
    figure.canvas.draw()
    seen, hidden, _ = figure.axes[0].collections
    assert (len(seen.get_segments()), len(hidden.get_segments())) == (3, 1)


def test_predictions_are_drawn_between_their_named_ends_and_names_stay_text():
    graph = nx.Graph([("$a$", "b"), ("b", r"\frac{"), ("x", "y")])
    top = pd.DataFrame({"source": ["$a$"], "target": [r"\frac{"]})
    figure = plots.plot_predictions(graph, top)
    figure.canvas.draw()
    (axes,) = figure.axes
    assert [text.get_text() for text in axes.texts] == ["$a$", r"\frac{"]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [text.xy for text in axes.texts])
    assert len(axes.collections[-1].get_offsets()) == 5
    with pytest.raises(ValueError, match="no node 'z'"):
        plots.plot_predictions(graph, top.assign(source="z"))


def test_of_a_large_graph_only_the_surroundings_of_the_predictions_are_drawn(dataset):
    top = pd.DataFrame({"source": [1358], "target": [306]})
    figure = plots.plot_predictions(dataset("cora"), top, max_nodes=30)
    assert len(figure.axes[0].collections[-1].get_offsets()) == 30
    assert figure.legends[0].get_title().get_text() == "30 of 2,708 nodes"


def test_each_link_is_drawn_once_and_each_feature_counted():
    graphs, _ = factor_graphs("erdos-renyi", 2, random_state=0)
    top, _, bottom, _ = plots.plot_graph_row(graphs, ["$5 or $6 ^", "b"], (-99, 99)).axes
    assert len(top.collections[0].get_segments()) == graphs[0].num_edges / 2
    assert sum(bar.get_height() for bar in bottom.patches) == 20 * 64
    assert max(bar.get_height() for bar in bottom.patches) <= bottom.get_ylim()[1]
    top.figure.canvas.draw()  # a title is text, and not a formula


def test_a_drawing_has_a_stroke_for_each_order_and_a_label_for_each_other_atom():
    figure = plots.plot_molecules(
        ["N#CC(=O)[O-]", None, "C", "c1ccccc1"], ["$a", *"bcd"], columns=3
    )
    figure.draw_without_rendering()
    acid, broken, methane, benzene, *spare = figure.axes
    assert [len(axes.collections[0].get_segments()) for axes in (acid, benzene)] == [7, 9]
    labels = [sorted(text.get_text() for text in axes.texts) for axes in (acid, broken, methane)]
    assert labels == [["N", "O", "O⁻"], ["not valid"], ["CH₄"]]
    assert len(spare) == 2 and not benzene.texts


@pytest.mark.parametrize("smiles", ["CCO", []])
def test_molecules_come_in_a_list(smiles):
    with pytest.raises(ValueError, match="a list"):
        plots.plot_molecules(smiles)


@pytest.mark.parametrize(
    "smiles", ["C12C3C1C23", "C12C3C4C1C5C2C3C45", "C1C2C3CC1C23", "C1C2CC1C2"]
)
def test_a_cage_is_drawn_with_a_face_for_each_of_its_rings(smiles):
    figure = plots.plot_molecules([smiles], columns=1)
    figure.canvas.draw()
    labels, _ = ndimage.label(np.asarray(figure.canvas.buffer_rgba())[..., 0] > 200)
    regions = (np.bincount(labels.ravel())[1:] > 5).sum()  # not a speck in a sharp corner
    assert regions - 1 == molecule_properties([smiles])["rings"].item()
