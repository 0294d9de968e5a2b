"""Ways to make a small input take the path of a large one, and to see what memory it takes."""

import math
import tracemalloc
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from cclib.models import products


def plain():
    return patch.object(products, "PLAIN_STEPS", math.inf)


def compiled():
    return patch.object(products, "PLAIN_STEPS", -1)


@contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def by_row(pair_features, start=0):
    """Return the (features, nodes, others) values of all pairs, as a search makes them."""
    grid = pair_features.of_nodes(np.arange(len(pair_features.degrees)), start)
    return torch.stack(pair_features.of_grid(grid, slice(None))).mT.numpy()


def peak_bytes(call):
    """Return Python's and NumPy's peak in a call, plus its largest tensor, which they miss."""
    with threads(1), _LargestTensor() as largest:
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1] + largest.nbytes
        finally:
            tracemalloc.stop()


class _LargestTensor(TorchFunctionMode):
    nbytes = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.nbytes = max(self.nbytes, result.numel() * result.element_size())
        return result
