import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data

from cclib import read_graph, split_edges
from cclib.data import as_graph

PATH = [[0, 1, 1, 2], [1, 0, 2, 1]]
OBJECTS = {
    "DataFrame": pd.DataFrame({"weight": [0.5, 2], "to": [1, 1], "from": [2, 0]}),
    "matrix": sparse.coo_matrix(([2, 1, 0], ([0, 2, 0], [1, 1, 2])), shape=(3, 3)),
    "networkx": nx.path_graph(3),
    "Data": Data(edge_index=torch.tensor([[0, 1], [1, 2]])),
}


@pytest.mark.parametrize(
    ("name", "nodes", "links", "features"),
    [
        ("ca-grqc", 5242, 14484, 0),
        ("as20graph", 6474, 12572, 0),
        ("asoiaf", 796, 2823, 0),
        ("polbooks", 105, 441, 0),
        ("netscience", 1589, 2742, 0),
        ("basophil", 602, 3854, 0),
        ("chameleon", 2277, 31371, 3132),
        ("squirrel", 5201, 198353, 0),
    ],
)
def test_real_files_have_their_known_sizes(dataset, root, name, nodes, links, features):
    graph = dataset(name)
    assert (graph.num_nodes, graph.num_edges, graph.num_features) == (nodes, 2 * links, features)
    page = (root / "book/reference/data.md").read_text(encoding="utf-8")
    assert f"| {nodes:,} | {links:,} | {features:,} |" in page


def test_the_report_is_a_few_lines_on_standard_error(save, capsys):
    path = save("source,target,weight\nn10,n2,1\nn2,n10,1\nn2,n10,2\nn3,n3,1\n")
    graph = read_graph(path)
    assert graph.node_names == ["n2", "n3", "n10"]
    assert graph.report == (
        f"Read 3 nodes, 1 link and no features from {path}.\n"
        "  File: encoding utf-8; comma-separated; took line 1 as the header.\n"
        "  Links: from columns 'source' and 'target'; ignored weights and other columns "
        "('weight'); ignored direction.\n"
        "  Left out: dropped 1 duplicate, 1 reversed duplicate, 1 self-loop."
    )
    read_graph(path, quiet=True)
    assert capsys.readouterr() == ("", graph.report + "\n")


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_cannot_be_opened_is_named(tmp_path, name):
    with pytest.raises(OSError) as error:
        read_graph(tmp_path / name)
    assert str(error.value).startswith(f"{tmp_path / name}: ")


@pytest.mark.parametrize("kind", OBJECTS)
def test_python_objects_are_graphs_and_take_features(kind):
    features = pd.DataFrame({"id": [2, 0, 1], "size": [30, 10, np.nan]})
    graph = read_graph(OBJECTS[kind], features)
    assert graph.edge_index.tolist() == as_graph(OBJECTS[kind]).edge_index.tolist() == PATH
    assert graph.x.tolist() == [[10], [20], [30]]
    assert graph.get("node_names") == (None if kind in ("matrix", "Data") else [0, 1, 2])


def test_a_graph_keeps_its_own_features_and_order():
    given = nx.Graph([("b", "a")])
    nx.set_node_attributes(given, {"a": [1], "b": [2]}, "x")
    graph = read_graph(given)
    assert (graph.node_names, graph.x.tolist()) == (["b", "a"], [[2], [1]])


def test_a_node_found_only_among_the_features_needs_a_graph_with_names():
    features = pd.DataFrame({"id": [0, 1, 2, 7], "size": [1, 2, 3, 4]})
    assert read_graph(OBJECTS["networkx"], features).node_names == [0, 1, 2, 7]
    with pytest.raises(ValueError, match="names '7', but the graph's nodes are 0 to 2"):
        read_graph(OBJECTS["matrix"], features)


@pytest.mark.parametrize("convert", [nx.to_pandas_edgelist, nx.to_scipy_sparse_array])
def test_a_frame_or_matrix_splits_like_its_graph(convert):
    club = nx.karate_club_graph()
    tests = (split_edges(graph, random_state=0).test.links for graph in (club, convert(club)))
    assert torch.equal(*tests)


@pytest.mark.parametrize("read", [as_graph, read_graph])
@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"a": ["x", "y"], "b": ["y", None]}), "row 1 has no target"),
        (pd.DataFrame({"a": ["x", "y"]}), "only one column"),
        (pd.DataFrame(), "no links"),
        (nx.to_pandas_adjacency(nx.path_graph("abc")), "adjacency matrix"),
        (sparse.csr_array([[0, np.nan], [1, 0]]), "NaN"),
    ],
)
def test_a_bad_frame_or_matrix_is_refused(read, source, message):
    with pytest.raises(ValueError, match=message):
        read(source)
