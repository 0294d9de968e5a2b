"""The state of a training loop in a file, so that an interrupted run can go on."""

import os
import pickle
import sys
import time
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

SECONDS_APART = 10.0


class Checkpoint:
    """Writes a model, its optimiser and its random numbers to ``path``, unless that is None."""

    def __init__(
        self,
        path: Path | None,
        model: nn.Module,
        optimiser: torch.optim.Optimizer,
        generator: torch.Generator,
    ) -> None:
        self._path, self._written = path, time.monotonic()
        self._model, self._optimiser, self._generator = model, optimiser, generator

    def resume(self) -> tuple[int, Tensor, list[str]]:
        """Restore what was written, and return the steps done, their log and its columns."""
        if self._path is not None and self._path.is_file():
            try:
                state = torch.load(self._path, map_location="cpu", weights_only=True)
            except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
                warnings.warn(f"{self._path} is damaged, so training starts again.", stacklevel=1)
            else:
                self._model.load_state_dict(state["model"])
                self._optimiser.load_state_dict(state["optimiser"])
                self._generator.set_state(state["generator"])
                done, log = state["done"], state["log"].to(self._generator.device)
                print(f"Resuming after step {done:,} of {len(log):,}.", file=sys.stderr)
                return done, log, state["names"]
        return 0, torch.empty(0, 1), ["loss"]

    def write_if_due(self, done: int, log: Tensor, names: list[str]) -> None:
        """Replace the file whole. If that cannot be done, training matters more, and goes on."""
        if self._path is None or time.monotonic() - self._written < SECONDS_APART:
            return
        state = {
            "model": self._model.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "generator": self._generator.get_state(),
        }
        unfinished = self._path.with_suffix(f".{os.getpid()}")
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                torch.save(state | {"done": done, "log": log, "names": names}, file)
            unfinished.replace(self._path)
        except (OSError, RuntimeError) as error:
            warnings.warn(f"Training goes on, but cannot be resumed: {error}", stacklevel=1)
            self._path = None
        self._written = time.monotonic()
