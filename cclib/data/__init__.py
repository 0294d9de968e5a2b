"""Named data sets, users' files, synthetic graphs and edge splits."""

import cclib._compat  # noqa: F401
from cclib.data.cyclic import CyclicGraphs, cyclic_graphs, small_steps
from cclib.data.datasets import load_dataset, split_molecules
from cclib.data.downloads import DatasetUnavailableError
from cclib.data.graph import as_graph, as_networkx
from cclib.data.io.edge_lists import read_pairs
from cclib.data.io.smiles import read_smiles
from cclib.data.reader import read_graph
from cclib.data.split import EdgeSplit, HeldOut, rolling_splits, split_by_time, split_edges
from cclib.data.synthetic import causal_family, causal_world, factor_graphs, random_dag, scm_graph

__all__ = [
    "CyclicGraphs",
    "DatasetUnavailableError",
    "EdgeSplit",
    "HeldOut",
    "as_graph",
    "as_networkx",
    "causal_family",
    "causal_world",
    "cyclic_graphs",
    "factor_graphs",
    "load_dataset",
    "random_dag",
    "read_graph",
    "read_pairs",
    "read_smiles",
    "rolling_splits",
    "scm_graph",
    "small_steps",
    "split_by_time",
    "split_edges",
    "split_molecules",
]
