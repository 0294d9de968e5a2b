"""Several graphs of any sizes, laid side by side as one, in the form that the models read."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from torch import Tensor
from torch_geometric.data import Batch, Data

from cclib.data.graph import adjacency_matrix
from cclib.nn.sparse import SparseMatrix

# Structural features of a node, which do not depend on the nodes' order.
PROFILE = ("log degree", "log neighbours' degree", "log triangles", "clustering", "log size")


class GraphBatch:
    """A mini-batch of graphs from `cclib.data.as_graph`, with equally many features.

    Attributes:
        attributes: A row for each node: its features, if any, and then its profile.
        sizes: Each graph's number of nodes.
        owner: Each node's graph.
        starts: For each node, the first node of its graph.
        adjacency: The adjacency matrix of them all, for SciPy.
        links: Each link once, as sorted columns (i, j) with i < j.
        degrees: Each node's number of neighbours.
        neighbours: Averages rows over each node's neighbours.
        pooling: Averages rows over each graph's nodes.
        tamed: The attributes as one model's encoder reads them, if that model prepared the batch.
    """

    tamed: Tensor | None = None

    def __init__(self, graphs: Sequence[Data], device: torch.device | str = "cpu") -> None:
        parts = [Data(edge_index=graph.edge_index, num_nodes=graph.num_nodes) for graph in graphs]
        union = Batch.from_data_list(parts)
        adjacency, sizes, nodes = adjacency_matrix(union), union.ptr.diff(), union.num_nodes
        attributes = torch.tensor(node_profile(adjacency, sizes.numpy()), dtype=torch.float32)
        if graphs[0].x is not None:
            features = torch.cat([graph.x.to_dense() for graph in graphs])
            attributes = torch.cat([features, attributes], dim=1)

        self.attributes, self.sizes = attributes.to(device), sizes.to(device)
        self.owner, self.starts = union.batch.to(device), union.ptr[union.batch].to(device)
        self.adjacency = adjacency
        index = union.edge_index.to(device)
        self.links = index[:, index[0] < index[1]]
        self.degrees = index[0].bincount(minlength=nodes).float()
        self.neighbours = _averaging(index, (nodes, nodes))
        members = torch.stack([self.owner, torch.arange(nodes, device=device)])
        self.pooling = _averaging(members, (len(graphs), nodes))
        # The last key is past every pair's, so that a search never runs off the end.
        self._keys = torch.cat(
            [self.links[0] * nodes + self.links[1], index.new_tensor([nodes**2])]
        )

    @functools.cached_property
    def slots(self) -> Tensor:
        """Each node's place in a breadth-first walk of its graph, in Cuthill and McKee's order."""
        order = reverse_cuthill_mckee(self.adjacency, symmetric_mode=True)[::-1]
        walk = self.owner.new_tensor(order.tolist())
        return walk[self.owner[walk].argsort(stable=True)].argsort() - self.starts

    def sample_non_links(
        self, draws: int, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        """Pair each node with others of its own graph, and return the pairs and their weights.

        A weighted sum over them is an unbiased estimate of the sum over all non-links. A pair that
        is linked has the weight 0.
        """
        nodes = torch.arange(len(self.owner), device=self.owner.device)
        sizes = self.sizes[self.owner]
        # One draw from each of equal stretches of the other nodes has less noise than free draws.
        noise = torch.rand(draws, len(nodes), generator=generator, device=nodes.device)
        shares = (noise.double() + torch.arange(draws, device=nodes.device)[:, None]) / draws
        others = self.starts + (nodes - self.starts + 1 + (shares * (sizes - 1)).long()) % sizes
        keys = nodes.minimum(others) * len(nodes) + nodes.maximum(others)
        is_non_link = self._keys[torch.searchsorted(self._keys, keys)] != keys
        weights = is_non_link * (sizes - 1) / (2 * draws)
        return torch.stack([nodes.repeat(draws), others.flatten()]), weights.flatten()


def in_batches(graphs: Sequence[Data], nodes: int, device: torch.device) -> Iterator[GraphBatch]:
    """Yield the graphs in order, in even batches of about so many nodes. No graph is ever cut."""
    sizes = np.array([graph.num_nodes for graph in graphs])
    count = max(1, round(sizes.sum() / nodes))  # a small last batch would weigh as much as any
    _, starts = np.unique((sizes.cumsum() - sizes) * count // sizes.sum(), return_index=True)
    for start, end in zip(starts, [*starts[1:], len(graphs)], strict=True):
        yield GraphBatch(graphs[start:end], device)


def node_profile(adjacency: sparse.csr_array, sizes: np.ndarray) -> np.ndarray:
    """Return the `PROFILE` of each node, for graphs of these sizes along one diagonal.

    Saved models depend on these definitions.
    """
    degree, triangles = adjacency.sum(axis=1), count_triangles(adjacency)
    neighbours_degree = adjacency @ degree / degree.clip(min=1)
    clustering = 2 * triangles / (degree * (degree - 1)).clip(min=1)
    logs = np.log1p([degree, neighbours_degree, triangles])
    return np.column_stack([*logs, clustering, np.log(sizes).repeat(sizes)])


def count_triangles(adjacency: sparse.csr_array) -> np.ndarray:
    """Return the number of triangles at each node."""
    # With each link pointing to its end of higher degree, a hub's neighbours are never paired up.
    order = adjacency.sum(axis=1).argsort(kind="stable")
    upward = sparse.triu(adjacency[order][:, order], format="csr")
    lowest_to_highest = (upward @ upward).multiply(upward)
    middle_to_highest = (upward.T @ upward).multiply(upward)
    counts = lowest_to_highest.sum(0) + lowest_to_highest.sum(1) + middle_to_highest.sum(1)
    return counts[order.argsort()]


def _averaging(index: Tensor, shape: tuple[int, int]) -> SparseMatrix:
    return SparseMatrix(index, 1 / index[0].bincount()[index[0]].float(), shape)
