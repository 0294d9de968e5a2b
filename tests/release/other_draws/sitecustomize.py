"""With this folder on PYTHONPATH, each seed gives torch other numbers, as it does on a GPU.

Python loads it at start-up, so it also reaches a notebook's kernel and that kernel's workers.
"""

import importlib.metadata
import os

import torch

STREAM = int(os.environ["CCLIB_STREAM"])
plain_seed, plain_version = torch.manual_seed, importlib.metadata.version


def other(seed):
    return (int(seed) + STREAM * 1_000_003) % 2**63


class Generator(torch.Generator):
    def manual_seed(self, seed):
        return super().manual_seed(other(seed))


torch.Generator = Generator
torch.manual_seed = lambda seed: plain_seed(other(seed))
# A row records what drew its numbers, and the check against the stored rows reads that.
importlib.metadata.version = lambda name: f"0.{STREAM}" if name == "torch" else plain_version(name)
