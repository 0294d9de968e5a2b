"""What is left of a model once it is fitted: a score for every pair of nodes."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch_geometric.data import Data

from cclib.models.base import LinkModel, SparseGraph, scores_of
from cclib.models.products import Products, SparseProducts, positions

Arrays = dict[str, np.ndarray | sparse.csr_array]

_PAIRS_PER_BLOCK = {"cpu": 10_000, "cuda": 200_000}
_MAX_THREADS = 6  # each holds a block of rows


class Movable:
    """Keeps its arrays on the host, and computes on ``device``.

    All that it makes for a device is a cached property. A move forgets those, and so does a
    pickle, which therefore opens without a GPU.
    """

    device = torch.device("cpu")

    def to(self, device: torch.device | str) -> Self:
        """Compute on this device from now on."""
        device = torch.empty(0, device=device).device  # "cuda" gains its number
        if device != self.device:
            self.__dict__ = self.__getstate__() | {"device": device}
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name != "device" and not isinstance(getattr(type(self), name, None), cached_property)
        }


class Scorer(Movable, ABC):
    """Finite, symmetric scores, by pair and by row. The two agree up to rounding.

    Attributes:
        kind: Its name in a saved model, which therefore keeps its meaning for good.
    """

    kind: ClassVar[str]

    @property
    def threads(self) -> int:
        """How many blocks of rows may be scored at once."""
        return min(torch.get_num_threads(), _MAX_THREADS) if self.device.type == "cpu" else 1

    @abstractmethod
    def score_pairs(self, pairs: np.ndarray) -> np.ndarray:
        """Return the m scores of (2, m) positions."""

    @abstractmethod
    def score_rows(self, nodes: np.ndarray, start: int = 0) -> Tensor:
        """Return a row for each of some nodes: its scores with every node from ``start`` on.

        Rows come by the million, so they stay on the device, to be ranked there.
        """

    @abstractmethod
    def arrays(self) -> Arrays:
        """Return what a saved model needs, to score with."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Undo `arrays`."""
        return cls(**arrays)


class DecoderScorer(Scorer):
    """Score pairs by a module's own decoder, with the lower position first, as it was trained."""

    kind = "decoder"
    threads = 1  # a reader's module may keep state

    def __init__(
        self, module: LinkModel, graph: Data, feature_scaling: str, codes: np.ndarray
    ) -> None:
        self._module, self._graph, self._codes = module, graph, codes
        self._feature_scaling = feature_scaling

    def score_pairs(self, pairs: np.ndarray) -> np.ndarray:
        return self._scores(positions(pairs, self.device)).numpy(force=True)

    def score_rows(self, nodes: np.ndarray, start: int = 0) -> Tensor:
        others = torch.arange(start, len(self._codes), device=self.device)
        pairs = torch.cartesian_prod(positions(nodes, self.device), others).T
        return self._scores(pairs).view(len(nodes), len(others))

    def arrays(self) -> Arrays:
        return {}  # the module's weights are saved anyway

    @torch.no_grad()
    def _scores(self, pairs: Tensor) -> Tensor:
        scores = torch.empty(pairs.shape[1], dtype=torch.float64, device=self.device)
        size = _PAIRS_PER_BLOCK[self.device.type]
        for start in range(0, len(scores), size):
            first, second = pairs[:, start : start + size]
            ordered = torch.stack([torch.minimum(first, second), torch.maximum(first, second)])
            scores[start : start + size] = scores_of(*self._inputs, ordered)
        if scores.isnan().any():
            pair = pairs[:, scores.isnan()][:, 0].tolist()
            raise ValueError(f"{type(self._module).__name__} scores the nodes at {pair} as NaN.")
        return scores

    @cached_property
    def _inputs(self) -> tuple[LinkModel, SparseGraph, Tensor]:
        module = self._module
        if self.device.type != "cpu":
            # A tensor that a module has kept, such as its last loss, may refuse to be copied.
            kept = (value for part in module.modules() for value in vars(part).values())
            moved = {id(one): one.detach().to(self.device) for one in kept if torch.is_tensor(one)}
            module = copy.deepcopy(module, moved).to(self.device)
        graph = SparseGraph(self._graph, self.device, feature_scaling=self._feature_scaling)
        module.embed(graph)  # a decoder may read what the encoder has left on the module
        return module, graph, torch.tensor(self._codes, device=self.device)


class InnerProduct(Scorer):
    """The score of the pair (i, j) is ``left[i] · right[j]``."""

    kind = "inner-product"

    def __init__(
        self, left: np.ndarray | sparse.csr_array, right: np.ndarray | sparse.csr_array
    ) -> None:
        if left.shape[1] != right.shape[1]:  # compiled loops trust the sizes
            raise ValueError(
                f"rows of {left.shape[1]} and {right.shape[1]} numbers have no product"
            )
        self.left, self.right = left, right

    def score_pairs(self, pairs: np.ndarray) -> np.ndarray:
        return self._linked(self._products.of_pairs(pairs).double()).numpy(force=True)

    def score_rows(self, nodes: np.ndarray, start: int = 0) -> Tensor:
        return self._linked(self._products.of_nodes(nodes, start)).T

    def arrays(self) -> Arrays:
        return {"left": self.left} | ({} if self.right is self.left else {"right": self.right})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["left"], arrays.get("right", arrays["left"]))

    def _linked(self, products: Tensor) -> Tensor:
        return products

    @cached_property
    def _products(self) -> Products | SparseProducts:
        if not isinstance(self.left, np.ndarray):
            return SparseProducts(self.left, self.right, self.device)
        return Products(
            *(torch.as_tensor(one, device=self.device) for one in (self.left, self.right))
        )
