"""Inner products of the rows of two matrices, dense or sparse, on any device.

Both kinds answer in two ways: for a list of pairs, and for some nodes with all the others.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from cclib.nn.sparse import Rows

# So many look-ups take torch a few milliseconds, which is not worth the wait for a compiler.
PLAIN_STEPS: float = 200_000

_ENTRIES_PER_BLOCK = {"cpu": 500_000, "cuda": 20_000_000}
_STEPS_PER_ROW = 50  # about, in the life of a matrix
_LEAST_SHARED_PAIRS = 50_000
_DENSE_ENTRIES = 8_000_000
_DENSE_ADVANTAGE = 10  # how much quicker a step is when one of the two matrices is made dense


class Products:
    """The products ``left[i] · right[j]`` of two dense matrices."""

    def __init__(self, left: Tensor, right: Tensor) -> None:
        self._left, self._right = left.contiguous(), right.contiguous()

    def of_pairs(self, pairs: np.ndarray) -> Tensor:
        """Return the m products of (2, m) positions."""
        left, right = self._left, self._right
        # Not by the number of pairs, or a product would round differently in other company.
        if is_worth_compiling(left.device, _STEPS_PER_ROW * len(left)):
            from cclib.models import kernels

            if pairs.size and pairs.max() >= min(len(left), len(right)):  # it would not look
                raise ValueError(f"There is no row for the node at {pairs.max()}.")
            arguments = kernels.dense_products, pairs, left.numpy(), right.numpy()
            return torch.from_numpy(kernels.in_parts(*arguments, least=_LEAST_SHARED_PAIRS))
        size = max(1, _ENTRIES_PER_BLOCK[left.device.type] // max(left.shape[1], 1))
        products = left.new_empty(pairs.shape[1])
        parts = positions(pairs, left.device).split(size, dim=1), products.split(size)
        for (i, j), out in zip(*parts, strict=True):
            torch.sum(left.index_select(0, i).mul_(right.index_select(0, j)), dim=1, out=out)
        return products

    def of_nodes(self, nodes: np.ndarray, start: int = 0) -> Tensor:
        """Return a column for each of some nodes: its products with every j from ``start`` on."""
        return self._right[start:] @ self._left[positions(nodes, self._left.device)].T


class SparseProducts:
    """The same for two sparse matrices. A pair takes time in proportion to its shorter row."""

    def __init__(
        self, left: sparse.csr_array, right: sparse.csr_array, device: torch.device
    ) -> None:
        left.sort_indices()
        right.sort_indices()
        self._matrices, self._device = (left, right), device

    def of_pairs(self, pairs: np.ndarray) -> Tensor:
        """Return the m products of (2, m) positions, in double precision."""
        lengths = np.stack(
            [m.indptr[i + 1] - m.indptr[i] for m, i in zip(self._matrices, pairs, strict=True)]
        )
        products = torch.empty(pairs.shape[1], dtype=torch.float64, device=self._device)
        is_left_short = lengths[0] < lengths[1]
        for short, places in enumerate(map(np.flatnonzero, (is_left_short, ~is_left_short))):
            ends, steps = pairs.take(places, axis=1)[[1 - short, short]], lengths[short, places]
            if is_worth_compiling(self._device, steps.sum()):
                found = self._compiled(ends, short)
            else:
                found = self._plain(ends, short, steps)
            products[positions(places, self._device)] = found
        return products

    def of_nodes(self, nodes: np.ndarray, start: int = 0) -> Tensor:
        """Return a column for each of some nodes: its products with every j from ``start`` on."""
        if is_worth_compiling(self._device, len(nodes) * self._matrices[1].nnz):
            rows, transposed = self._matrices[0][nodes], self._transposed_right
            steps = np.diff(transposed.indptr)[rows.indices].sum()
            if steps * _DENSE_ADVANTAGE < len(nodes) * transposed.nnz:
                return torch.from_numpy((rows @ transposed).toarray()[:, start:].T)
        (left, right), width = self._rows, max(self._matrices[0].shape[1], 1)
        parts = positions(nodes, self._device).split(max(1, _DENSE_ENTRIES // width))
        columns = [right.since(start).times(left.as_columns(part, width)) for part in parts]
        return columns[0] if len(columns) == 1 else torch.cat(columns, dim=1)

    def _plain(self, ends: np.ndarray, short: int, steps: np.ndarray) -> Tensor:
        """Look up each entry of the short row, which is the second end's, in the long one."""
        products = torch.zeros(len(steps), dtype=torch.float64, device=self._device)
        for block in blocks(steps, self._device):
            of_long, of_short = positions(ends[:, block], self._device)
            pair, columns, values = self._rows[short].entries(of_short)
            terms = self._entries[1 - short](of_long[pair], columns).double() * values
            products[block].index_add_(0, pair, terms)
        return products

    def _compiled(self, ends: np.ndarray, short: int) -> Tensor:
        from cclib.models import kernels

        shared = self._arrays[1 - short], self._arrays[short], self._matrices[0].shape[1]
        return torch.from_numpy(kernels.by_first(kernels.sparse_products, ends, *shared))

    @cached_property
    def _transposed_right(self) -> sparse.csr_array:
        return self._matrices[1].T.tocsr()

    @cached_property
    def _rows(self) -> list[Rows]:
        return self._both(lambda matrix: Rows.of(matrix, self._device))

    @cached_property
    def _entries(self) -> list["Entries"]:
        return self._both(lambda matrix: Entries.of(matrix, self._device))

    @cached_property
    def _arrays(self) -> list[Any]:
        from cclib.models import kernels

        return self._both(kernels.matrix_of)

    def _both(self, convert: Callable[[sparse.csr_array], Any]) -> list[Any]:
        left, right = self._matrices
        return [convert(left)] * 2 if left is right else [convert(left), convert(right)]


class Entries:
    """Look up entries of a sparse matrix by bisection.

    Args:
        numbers: Each entry's row times ``width``, plus its column, in rising order.
        values: The entries.
        width: The number of columns.
    """

    def __init__(self, numbers: Tensor, values: Tensor, width: int) -> None:
        # A last entry past all others gives every search a place to end.
        self._numbers = torch.cat([numbers, numbers.new_full((1,), torch.iinfo(torch.int64).max)])
        self._values, self._width = torch.cat([values, values.new_zeros(1)]), width

    @classmethod
    def of(cls, matrix: sparse.csr_array, device: torch.device) -> "Entries":
        matrix.sort_indices()
        height, width = map(int, matrix.shape)
        numbers = (np.arange(height) * width).repeat(np.diff(matrix.indptr)) + matrix.indices
        return cls(positions(numbers, device), torch.as_tensor(matrix.data, device=device), width)

    def __call__(self, rows: Tensor, columns: Tensor) -> Tensor:
        numbers = rows * self._width + columns
        places = torch.searchsorted(self._numbers, numbers)
        return self._values[places] * (self._numbers[places] == numbers)


def is_worth_compiling(device: torch.device, steps: float) -> bool:
    """Say whether a loop of so many steps goes to compiled code: ours, or SciPy's."""
    return device.type == "cpu" and steps > PLAIN_STEPS


def is_worth_compiling_rows(device: torch.device, num_rows: int, num_nodes: int) -> bool:
    """The same for a block of rows. Unless it is one node's, it is likely to be one of many."""
    return is_worth_compiling(device, num_nodes**2 / 25 if num_rows > 1 else 0)


def positions(array: np.ndarray, device: torch.device) -> Tensor:
    """Return an array of integers as a tensor that can index others on a device."""
    return torch.as_tensor(np.ascontiguousarray(array, dtype=np.int64), device=device)


def blocks(sizes: np.ndarray, device: torch.device) -> Iterator[slice]:
    """Yield runs of items whose sizes add up to what a device should take at once."""
    block_of = np.cumsum(sizes) // _ENTRIES_PER_BLOCK[device.type]
    starts = np.flatnonzero(np.diff(block_of, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(sizes)])
