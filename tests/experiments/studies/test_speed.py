"""The measuring code, and what its stored rows bear out. No test depends on a clock."""

import random
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import RandomLinkSplit

from cclib import LinkPredictor, load_results
from cclib.data import scm_graph
from cclib.experiments import budget, export_table
from cclib.experiments.studies import speed, speed_race
from cclib.nn.sparse import Rows

RUN = {"seed": 0, "threads": 1, "epochs": 30}


@pytest.mark.slow
def test_each_contender_learns_and_leaves_the_global_state_alone():
    before = random.getstate(), torch.get_rng_state()
    run = RUN | {"condition": speed.ONE}
    rows = pd.DataFrame(speed.SPEED.execute(run, scm_graph(random_state=0), "cpu")).set_index(
        "model"
    )
    assert (rows["auc"].drop("floor") > 0.6).all() and len(rows) == 8
    assert rows.loc["vgae", "auc"] == pytest.approx(rows.loc["vgae-autograd", "auc"], abs=0.002)
    assert random.getstate() == before[0] and torch.equal(torch.get_rng_state(), before[1])


def test_a_run_has_its_own_number_of_threads_and_gives_them_back(monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr(speed, "one_model", lambda *_: [{"had": torch.get_num_threads()}])
    (row,) = speed.SPEED.execute({"condition": speed.ONE, "threads": before + 1}, None, "cpu")
    assert (row["had"], torch.get_num_threads()) == (before + 1, before)


@pytest.mark.parametrize("name", [speed_race.EXAMPLE, speed_race.TUNED, speed_race.NO_BIAS])
def test_a_peer_scores_just_the_links_that_torch_geometrics_own_split_gives(monkeypatch, name):
    graph, scored, loss = scm_graph(random_state=0), [], speed_race.VGAE.recon_loss
    monkeypatch.setattr(speed_race.VGAE, "recon_loss", lambda *a: scored.append(a[2]) or loss(*a))
    speed_race.fit_peer(name, graph, 1, 0, "cpu")
    split = RandomLinkSplit(0, 0, True, split_labels=True, add_negative_train_samples=False)
    expected = split(graph)[0].pos_edge_label_index
    assert sorted(scored[0].T.tolist()) == sorted(expected.T.tolist())


@pytest.mark.parametrize(
    ("make", "count", "least"),
    [(speed.graph_with_hubs, 12_000, 100), (speed.graph_with_one_hub, 12_000, 2_000)],
)
def test_a_graph_has_just_so_many_distinct_links_and_a_hub(make, count, least):
    low, high = links = make(count, 0)
    assert np.unique(links, axis=1).shape == links.shape == (2, count) and (low < high).all()
    assert np.bincount(links.ravel()).max() >= least


@pytest.mark.slow
def test_the_peers_list_the_best_new_pairs_of_a_file(tmp_path, monkeypatch):
    graph = nx.powerlaw_cluster_graph(60, 3, 0.5, seed=0)
    nx.to_pandas_edgelist(graph).to_csv(path := tmp_path / "links.csv", index=False)
    scores = {frozenset(pair): score for *pair, score in nx.resource_allocation_index(graph)}
    listed = [scores[frozenset(pair)] for pair in speed_race.top_by_networkx(path, 9)]
    assert listed == pytest.approx(sorted(scores.values(), reverse=True)[:9])

    codes = torch.randn(60, 4, generator=torch.Generator().manual_seed(0))
    monkeypatch.setattr(speed_race, "fit_peer", lambda *_: codes)
    monkeypatch.setattr(speed_race, "_ROWS_PER_BLOCK", 7)
    best = sorted(map(sorted, scores), key=lambda pair: -codes[pair[0]] @ codes[pair[1]])
    assert speed_race.top_by_example(path, 9, 1, 0, "cpu") == best[:9]


@pytest.mark.slow
def test_the_floor_counts_each_sparse_product_of_a_real_fit(monkeypatch):
    moved, times = [], Rows.times

    def counted(rows, dense):
        if len(rows.columns) > 100_000:  # the graph's, and not a batch's
            moved.append(8 * len(rows.columns) + 2 * dense.nbytes)
        return times(rows, dense)

    monkeypatch.setattr(Rows, "times", counted)
    links = torch.from_numpy(speed.graph_with_hubs(100_000, 0))
    LinkPredictor(epochs=10, random_state=0, device="cpu").fit(Data(edge_index=links))
    assert sum(moved) < speed.least_traffic(20_000, 100_000, 10) < 1.2 * sum(moved)


def test_the_peak_is_the_programs_own_and_its_failure_is_told():
    ballast = np.ones(50_000_000)
    lines, _, gigabytes = speed.run_python(RUN, "-c", "print(len(b'x' * 200_000_000))")
    assert lines == ["200000000"] and 0.2 < gigabytes < 0.25 < ballast.nbytes / 1e9
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        speed.run_python(RUN, "-c", "1 / 0")


def test_a_sample_stands_for_all_the_runs(monkeypatch, toy):
    plan = [{"dataset": "synthetic", "model": m} for m in ["vgae"] * 90 + ["degree"] * 30]
    clock = SimpleNamespace(now=0, perf_counter=lambda: clock.now)

    def take_a_second_a_letter(run, graph, device):
        clock.now += len(run["model"])
        return {}

    toy.plan, toy.execute = lambda results: plan, take_a_second_a_letter
    monkeypatch.setattr(budget, "time", clock)
    (row,) = budget.estimate({"toy": toy}, 0, "cpu", jobs=1)
    assert row == {"model": "toy", "seconds": 90 * 4 + 30 * 6, "timed": 3 + 1}


def test_a_ratio_is_taken_within_each_run():
    times = {"seed": [0, 0, 1, 1, 2, 2], "model": ["a", "b"] * 3, "seconds": [8, 1, 30, 3, 4, 2]}
    rows = pd.DataFrame(times).assign(dataset="cora", threads=1, condition=speed.ONE)
    assert speed.ratios(rows, "a", "b").to_dict() == {("cora", 1): 8}


def test_every_stored_row_names_its_hardware_and_has_a_line_in_the_table():
    rows = load_results("speed")
    assert rows["hardware"].notna().all() and (rows["seconds"] > 0).all()
    table = export_table("speed", rows)
    assert all(f"| {model} " in table for model in rows["model"]) and "nan" not in table
