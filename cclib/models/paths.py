"""Counting the paths of two and three steps between nodes, on any device."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from cclib.models.products import (
    Entries,
    blocks,
    is_worth_compiling,
    is_worth_compiling_rows,
    positions,
)
from cclib.nn.sparse import Rows

_PASS_ADVANTAGE = 40  # what following one walk costs, in steps of a product with dense columns


class PathCounts(NamedTuple):
    """Three sums for each pair of nodes (u, v), where d is a degree.

    Attributes:
        shared: The number of paths u–a–v.
        allocation: The same paths, each weighted by 1 / d(a): resource allocation.
        three_step: The walks u–a–b–v, each weighted by 1 / √(d(a) d(b)).
    """

    shared: Tensor
    allocation: Tensor
    three_step: Tensor


class Paths:
    """Count paths by pair or by node. Only ``relays`` may be the middle of a three-step path."""

    def __init__(
        self, adjacency: sparse.csr_array, relays: np.ndarray, device: torch.device
    ) -> None:
        self._adjacency, self._device = adjacency, device
        self._degrees = np.diff(adjacency.indptr).astype(np.int64)
        self._shares = torch.as_tensor(1 / np.maximum(self._degrees, 1), device=device)
        # The middle steps a–b, with their weights.
        scale = relays / np.sqrt(np.maximum(self._degrees, 1))
        weights = scale.repeat(self._degrees) * scale[adjacency.indices]
        places = adjacency.indices.copy(), adjacency.indptr.copy()
        self._middle = sparse.csr_array((weights, *places), shape=adjacency.shape)
        self._middle.eliminate_zeros()
        self._num_two_steps = int((self._degrees * np.diff(self._middle.indptr)).sum())

    def of_pairs(self, pairs: np.ndarray) -> PathCounts:
        """Return the counts of (2, m) positions, in time that grows with the smaller degree."""
        degrees = self._degrees[pairs]
        pairs, steps = np.where(degrees[0] < degrees[1], pairs[::-1], pairs), degrees.min(axis=0)
        if is_worth_compiling(self._device, self._num_two_steps + steps.sum()):
            counts = self._compiled(pairs)
        else:
            counts = self._plain(pairs, steps)
        return PathCounts(*counts.to(torch.float32, memory_format=torch.contiguous_format))

    def of_nodes(self, nodes: np.ndarray, start: int = 0) -> PathCounts:
        """Return a column for each of some nodes: its counts with every node from ``start`` on."""
        adjacency, middle = self._rows
        last_step, size = adjacency.since(start), len(self._degrees)
        # Where walks are few, to follow each is quicker than a pass over the graph for all.
        are_few = _PASS_ADVANTAGE * self._num_walks[nodes].sum() < len(nodes) * self._adjacency.nnz
        if are_few and is_worth_compiling_rows(self._device, len(nodes), size):
            from cclib.models import kernels

            sums = torch.from_numpy(kernels.two_steps(nodes.astype(np.uint32), *self._arrays))
            return PathCounts(sums[0, start:], sums[1, start:], last_step.times(sums[2]))
        one_step = adjacency.as_columns(positions(nodes, self._device), size)
        shared, three_step = last_step.times(one_step), last_step.times(middle.times(one_step))
        allocation = last_step.times(one_step.mul_(self._shares.float()[:, None]))
        return PathCounts(shared, allocation, three_step)

    def _plain(self, pairs: np.ndarray, steps: np.ndarray) -> Tensor:
        """For each neighbour of the second node, look up the ways to it from the first."""
        one_step, two_steps = self._entries
        counts = self._shares.new_zeros(3, len(steps))
        for block in blocks(steps, self._device):
            first, second = positions(pairs[:, block], self._device)
            pair, neighbour, _ = self._rows[0].entries(second)
            ways = first[pair], neighbour
            is_shared = one_step(*ways).double()
            terms = is_shared, is_shared * self._shares[neighbour], two_steps(*ways)
            for total, term in zip(counts[:, block], terms, strict=True):
                total.index_add_(0, pair, term)
        return counts

    def _compiled(self, pairs: np.ndarray) -> Tensor:
        from cclib.models import kernels

        return torch.from_numpy(kernels.by_first(kernels.path_counts, pairs, *self._arrays)).T

    @cached_property
    def _num_walks(self) -> np.ndarray:
        """Those of two steps, from each node."""
        return self._adjacency @ self._degrees

    @cached_property
    def _rows(self) -> list[Rows]:
        matrices = self._adjacency, self._middle
        return [Rows.of(matrix.astype(np.float32, copy=False), self._device) for matrix in matrices]

    @cached_property
    def _entries(self) -> tuple[Entries, Entries]:
        """The links, and for each u and b the weights of all the walks u–a–b."""
        size = len(self._degrees)
        u, a, _ = self._rows[0].entries(torch.arange(size, device=self._device))
        link, b, weights = Rows.of(self._middle, self._device).entries(a)
        numbers, place = torch.unique(u[link] * size + b, return_inverse=True)
        sums = weights.new_zeros(len(numbers)).index_add_(0, place, weights)
        return Entries.of(self._adjacency, self._device), Entries(numbers, sums, size)

    @cached_property
    def _arrays(self) -> list[Any]:
        from cclib.models import kernels

        return [kernels.matrix_of(matrix) for matrix in (self._adjacency, self._middle)]
