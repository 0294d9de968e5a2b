import networkx as nx
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from cclib import load_results
from cclib.data import as_graph
from cclib.experiments.studies import few_shot
from cclib.registry import WHOLE_MODELS

RUN = {"model": "lie-vae", "latents": "node", "coordinates": 4, "steps": 3, "beta": 0.1, "seed": 0}
RUN |= {"profile": False}


@pytest.fixture(scope="module")
def graphs(dataset):
    return dataset("triangles")[::8]


def test_pretraining_sees_no_novel_graph_and_no_class(graphs):
    changed = [graph.clone() for graph in graphs]
    for graph in changed:
        graph.y = graph.y * 0
        graph.edge_index = graph.edge_index[:, :0] if graph.novel else graph.edge_index
    _, is_base = few_shot.classes_of(graphs)
    before, after = (few_shot.describe(RUN, each, "cpu") for each in (graphs, changed))
    np.testing.assert_allclose(before[is_base], after[is_base], atol=1e-5)
    assert np.abs(before - after)[~is_base].max() > 0.1


def test_the_search_reads_nothing_of_the_novel_graphs_but_how_many_classes_they_have(
    monkeypatch, graphs
):
    monkeypatch.setattr(few_shot, "SEARCH_EPISODES", 2)
    emptied = [graph.clone() for graph in graphs]
    for graph in emptied:
        graph.edge_index = None if graph.novel else graph.edge_index
    assert few_shot.CLASS_SEARCH.execute(RUN, emptied, "cpu") == few_shot.CLASS_SEARCH.execute(
        RUN, graphs, "cpu"
    )


def test_the_kernels_classify_as_scikit_learns_and_take_their_scale_from_base_graphs():
    rng = np.random.default_rng(0)
    is_base, labels = np.arange(90) < 30, np.arange(90) % 3
    rows = (rng.normal(size=(90, 4)) + labels[:, None]) * np.where(is_base, 1, 2)[:, None]
    unit = 2 * rows[is_base].var(axis=0).sum()
    kernels = few_shot.kernels(rows, is_base)
    np.testing.assert_allclose(kernels["gaussian"], rbf_kernel(rows, gamma=1 / unit))
    ours = SVC(kernel="precomputed").fit(kernels["linear"], labels).predict(kernels["linear"])
    assert (ours == SVC(kernel="linear", C=1 / unit).fit(rows, labels).predict(rows)).all()


def test_a_run_is_tested_on_novel_classes_only(monkeypatch, graphs):
    labels, is_base = few_shot.classes_of(graphs)
    telling = np.c_[np.eye(11)[labels] * ~is_base[:, None], is_base * np.arange(len(labels)) % 2]
    monkeypatch.setattr(few_shot, "describe", lambda *_: telling)
    run = {"kernel": "linear", "cost": 10, "sparse_cost": 10, "episodes": 2, "seed": 0}
    rows = few_shot.FEW_SHOT_CLASSES.execute(run, graphs, "cpu")
    assert [(row["shots"], row["accuracy"]) for row in rows] == [(5, 1), (10, 1), (20, 1)] * 3


@pytest.mark.parametrize("model", ["lie-vae", "untrained", "mean-profile"])
def test_without_the_profile_no_method_is_told_of_a_triangle(model):
    pair = [nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)), nx.cycle_graph(6)]
    pair = [as_graph(graph).update({"novel": False}) for graph in pair]
    for profile in True, False:
        rows = few_shot.describe(RUN | {"model": model, "profile": profile}, pair, "cpu")
        assert (np.ptp(rows, axis=0).max() > 1e-4) == profile


def test_the_three_vaes_have_the_same_budget():
    rows = load_results("class_search").query("dataset != 'triangles' or not profile")
    settings = rows[rows["model"].isin(WHOLE_MODELS)].groupby("model")[["dataset", "steps", "beta"]]
    assert settings.ngroups == 3 and len({str(runs.to_numpy()) for _, runs in settings}) == 1
