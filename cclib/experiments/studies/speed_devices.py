"""Every model at work on one device: how long it takes, and how much of that stays on the host.

The data are drawn at random or ship with the package, so nothing is downloaded.
"""

import contextlib
import math
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse
from torch.overrides import TorchFunctionMode
from torch_geometric.data import Data

from cclib.data import as_graph, causal_world, factor_graphs
from cclib.discovery import ConceptDiscovery
from cclib.estimators.embedder import GraphEmbedder
from cclib.estimators.generator import MoleculeGenerator
from cclib.estimators.link_predictor import LinkPredictor
from cclib.estimators.meta_predictor import MetaLinkPredictor
from cclib.experiments.experiment import Run
from cclib.models import products
from cclib.registry import LINK_MODELS, META_MODELS, MOLECULE_MODELS, WHOLE_MODELS

NODES = 2_700  # with two links each, and 18 of 1,400 words, as in Cora
_WORDS, _WORDS_PER_NODE = 1_400, 18


def clustered_graph(num_nodes: int, links_per_node: int, seed: int, words: bool = False) -> Data:
    """Return a graph with hubs and triangles (Holme and Kim, 2002), and perhaps random words."""
    graph = as_graph(nx.powerlaw_cluster_graph(num_nodes, links_per_node, 0.3, seed=seed))
    x, rng = None, np.random.default_rng(seed)
    if words:
        x = sparse.csr_array(
            rng.random((num_nodes, _WORDS)) < _WORDS_PER_NODE / _WORDS, dtype=float
        )
    return as_graph(Data(x=x, edge_index=graph.edge_index, num_nodes=num_nodes))


def every_model(run: Run, graph: Data, device: str) -> list[Run]:
    """Return a row for each model, with its ``seconds`` and its ``host_share``.

    The share is that of the time spent outside torch, where a GPU cannot help.
    """
    rows = []
    with _as_on_a_gpu(), warnings.catch_warnings(action="ignore", category=UserWarning):
        for task, model, work in _workloads(run, device):
            work(1)  # torch imports much on first use
            with _TimeInTorch() as inside:
                started = time.perf_counter()
                work(run["epochs"])
                seconds = time.perf_counter() - started
            share = 1 - inside.seconds / seconds
            rows.append({"task": task, "model": model, "seconds": seconds, "host_share": share})
    return rows


def _workloads(run: Run, device: str) -> Iterator[tuple[str, str, Callable[[int], object]]]:
    """Yield each model's task, its name, and a function that fits it for so long and uses it."""
    seed, size = run["seed"], run["nodes"]
    shared: dict[str, Any] = {"random_state": seed, "device": device, "progress": False}
    graph, *family = (
        clustered_graph(size // (9 if number else 1), 2, seed + number, words=not number)
        for number in range(6)
    )

    def links(model: str, epochs: int) -> object:
        return LinkPredictor(model, epochs=epochs, **shared).fit(graph).top_k(100)

    def few_shot(model: str, epochs: int) -> object:
        learner = MetaLinkPredictor(model, share=0.3, loops=math.ceil(epochs / 40), **shared)
        return learner.fit(family[1:]).adapt(family[0]).top_k(100)

    def codes(model: str, steps: int) -> object:
        return GraphEmbedder(model, steps=steps, **shared).fit_transform(small_graphs)

    def molecules(model: str, steps: int) -> object:
        return (
            MoleculeGenerator(model, steps=steps, **shared).fit(smiles).sample(100, random_state=0)
        )

    def causes(length: int) -> object:
        world = causal_world(
            max(100, min(6 * length, size)), [[0, 0.8], [0.0, 0.0]], random_state=seed
        )
        return ConceptDiscovery(2, random_state=seed, device=device).fit(world)

    yield from (("links", name, partial(links, name)) for name in LINK_MODELS)
    yield from (("few-shot", name, partial(few_shot, name)) for name in META_MODELS)
    small_graphs = factor_graphs("erdos-renyi", size // 9, random_state=seed)[0]
    yield from (("whole graphs", name, partial(codes, name)) for name in WHOLE_MODELS)
    if find_spec("rdkit"):
        drawn = (
            MoleculeGenerator.pretrained()
            .set_params(device=device)
            .sample(size // 9, random_state=0)
        )
        smiles = [text for text in drawn if text]
        yield from (("molecules", name, partial(molecules, name)) for name in MOLECULE_MODELS)
    yield "causes", "concept-discovery", causes


@contextlib.contextmanager
def _as_on_a_gpu() -> Iterator[None]:
    """Switch off the compiled loops, whose work a GPU does in torch."""
    before, products.PLAIN_STEPS = products.PLAIN_STEPS, math.inf
    try:
        yield
    finally:
        products.PLAIN_STEPS = before


class _TimeInTorch(TorchFunctionMode):
    seconds = 0.0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        started = time.perf_counter()
        result = func(*args, **kwargs or {})
        self.seconds += time.perf_counter() - started
        return result
