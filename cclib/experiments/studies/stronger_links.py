"""What each part of ``ccvgae-plus`` adds, and what its shortlist loses."""

from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from torch_geometric.data import Data

from cclib.data.graph import as_graph
from cclib.data.split import EdgeSplit, split_edges
from cclib.experiments.experiment import Experiment, Results, Run
from cclib.experiments.link_runs import fit, on_every_split, tested_record, training_record
from cclib.experiments.tables import interval_table, load_published, published_cells
from cclib.models.ccvgae_plus import CCVGAEPlus
from cclib.models.pair_features import Components
from cclib.registry import HEURISTICS

WITH_FEATURES = ["texas", "cornell", "wisconsin", "cora", "citeseer", "actor", "chameleon"]
FEATURELESS = ["ca-grqc", "as20graph", "asoiaf", "polbooks"]
# No part of the model was chosen with these in view.
FRESH = ["netscience", "basophil", "diseasome"]
GRAPHS = [*WITH_FEATURES, *FEATURELESS, *FRESH]
LADDER_GRAPHS = ["texas", "cora", "chameleon", "ca-grqc"]

_SHORTLIST_GRAPHS = ["cora", "chameleon", "as20graph", "actor", "gowalla"]
_MAX_NODES = 100_000  # of Gowalla, the first to appear in its file
_LARGE_SPLITS = 2  # each scores five billion pairs
_SHORTLIST_HEADINGS = {
    "kept@100": "Top 100 kept",
    "kept@1000": "Top 1,000 kept",
    "precision@100": "Precision@100, all pairs",
    "shortlist_precision@100": "Precision@100, shortlist",
}

_STEPS = ["hidden_links", "structure", "regions", "features", "hard_negatives", "missing_links"]


def _up_to(step: int) -> Components:
    return replace(Components(), **dict.fromkeys(_STEPS[step:], False))


# Each rung has the ingredients of those before it. With the last ingredient, it is ccvgae-plus.
LADDER = {
    "step-1-codes": _up_to(0),
    "step-2-hidden-links": _up_to(1),
    "step-3-structure": _up_to(2),
    "step-4-regions": _up_to(3),
    "step-5-features": _up_to(4),
    "step-6-hard-negatives": _up_to(5),
}
RECIPES = LADDER | {
    "plus-no-hiding": Components(hidden_links=False),
    "plus-no-causal": Components(causal=False),
    "plus-no-codes": Components(codes=False),
}


def top_precision(top: pd.DataFrame, split: EdgeSplit) -> float:
    """Return the share of a list from `top_k` that is held-out links, of either kind."""
    links = {
        frozenset(pair)
        for part in (split.validation, split.test)
        for pair in part.pairs[part.labels == 1].tolist()
    }
    return top[["source", "target"]].apply(frozenset, axis=1).isin(links).mean()


def _plan_ladder(results: Results) -> list[Run]:
    runs = []
    for dataset in GRAPHS:
        has_features = dataset in (*WITH_FEATURES, "diseasome")
        rules = [rule for rule in HEURISTICS if has_features or rule != "feature-cosine"]
        variants = RECIPES if dataset in LADDER_GRAPHS else ["plus-no-causal", "plus-no-codes"]
        runs += on_every_split(["ccvgae-plus", "ccvgae", *rules, *variants], [dataset])
    return runs


def _is_quick_rung(run: Run) -> bool:
    if run["dataset"] == "cora":  # on one split, luck could hide a real change
        return run["model"] == "ccvgae-plus"
    return run["dataset"] == "texas" and run["seed"] == 0


def _test_rung(run: Run, graph: Data, device: str) -> Run:
    split = split_edges(graph, random_state=run["seed"])
    if run["model"] in RECIPES:
        ablated = type(run["model"], (CCVGAEPlus,), {"components": RECIPES[run["model"]]})
        predictor = fit(run | {"model": ablated}, split.train, None, device)
    else:
        predictor = fit(run, split.train, split.validation, device)
    precision = top_precision(predictor.top_k(100, exact=True), split)
    return tested_record(predictor, split) | {"precision@100": precision}


def _ladder_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a line for each graph and model. ``ccvgae-plus`` has the best published AUC by it."""
    published = pd.concat(map(load_published, ["table2", "maskgae"])).assign(model="ccvgae-plus")
    best = published.groupby(["dataset", "model"])["auc"].max()
    return interval_table(
        rows.assign(best=published_cells(rows, best, "g")),
        {"dataset": "Graph", "model": "Model"},
        {
            "auc": "AUC",
            "best": "Best published AUC",
            "mrr": "MRR",
            "precision@100": "Precision@100",
        },
    )


# On fourteen graphs, the model is built up an ingredient at a time, and taken apart again.
STRONGER_LINKS = Experiment(
    plan=_plan_ladder, is_quick=_is_quick_rung, execute=_test_rung, table=_ladder_table
)


def _plan_lists(results: Results) -> list[Run]:
    runs = on_every_split(["ccvgae-plus"], _SHORTLIST_GRAPHS)
    return [run for run in runs if run["dataset"] != "gowalla" or run["seed"] < _LARGE_SPLITS]


def _compare_lists(run: Run, graph: Data, device: str) -> dict[str, Any]:
    graph = as_graph(graph)
    if graph.num_nodes > _MAX_NODES:
        graph = graph.subgraph(torch.arange(_MAX_NODES))
    split = split_edges(graph, random_state=run["seed"])
    predictor = fit(run, split.train, None, device)
    exact, short = (predictor.top_k(1000, exact=exact) for exact in (True, False))
    kept = {
        f"kept@{k}": len(exact.head(k).merge(short.head(k), on=["source", "target"])) / k
        for k in (100, 1000)
    }
    return {
        **training_record(predictor),
        **kept,
        "precision@100": top_precision(exact.head(100), split),
        "shortlist_precision@100": top_precision(short.head(100), split),
    }


def _shortlist_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the share of the exact list that the shortlist finds, and the precision of both."""
    table = interval_table(rows, {"dataset": "Graph"}, _SHORTLIST_HEADINGS)
    return table.replace("Gowalla", f"Gowalla, {_MAX_NODES:,} nodes")


# What `top_k` loses by scoring a shortlist, on graphs where all pairs can be scored too.
SHORTLIST_LOSS = Experiment(
    plan=_plan_lists,
    is_quick=lambda run: run["dataset"] == "cora" and run["seed"] == 0,
    execute=_compare_lists,
    table=_shortlist_table,
    measures=["link_loss", "kept@1000"],
)
