"""A pretend GPU, which refuses what CUDA refuses and notes whatever would make it wait or copy.

Inside ``with pretend_gpu() as gpu``, ``"auto"`` means CUDA. A tensor that is sent there says so,
but stays in the CPU's memory with a mark on its storage, so every result is the CPU's. It shows
where tensors are, and nothing about CUDA's own kernels.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from cclib.models.fused import BatchedAdam

_TORCH = str(Path(torch.__file__).parent)
# These sort tensors by device in C++, where the pretence does not reach.
_UNWATCHED = tuple(str(Path(_TORCH, part)) for part in ("optim", "nn/utils/clip_grad.py"))
_BOOKKEEPING = {"_parse_to", "_has_compatible_shallow_copy_type", "__set__"}
_READS = {"cpu", "numpy", "tolist", "__array__"}
_FROM_DATA = {"tensor", "as_tensor", "asarray", "new_tensor"}
_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
# On CUDA these read a norm or an error code back, though the size of their result is known.
_CHECKED = {"linalg_matrix_exp", "_linalg_check_errors", "_linalg_eigh", "_linalg_svd"}
_CHECKED |= {"linalg_pinv", "linalg_eig"}
_CHECKED_ON_A_CPU_ONLY = {"one_hot"}
_DATA_DEPENDENT = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Wait(str):
    """Its kind, such as ``"item"`` or ``"copy"``. A test that fails also prints its place."""

    place = ""

    def __repr__(self) -> str:
        return f"<{self} at {self.place}>"


class PretendGPU(TorchFunctionMode):
    """Each wait or copy is noted as a `Wait`.

    Attributes:
        waits: All of them, in order.
        steps: Those between one optimiser step and the next, so ``steps[0]`` is the second step's.
        trained_on: The kinds of device that held the weights which those steps moved.
        largest_read: The most numbers that have come back from the device at once.
    """

    def __init__(self) -> None:
        super().__init__()
        self.waits: list[str] = []
        self.trained_on: set[str] = set()
        self.largest_read = 0
        self._ends: list[int] = []

    @property
    def steps(self) -> list[list[str]]:
        return [self.waits[a:b] for a, b in zip(self._ends, self._ends[1:], strict=False)]

    def end_step(self, weights: Iterable[Tensor]) -> None:
        self._ends.append(len(self.waits))
        self.trained_on |= {"cuda" if _is_on_gpu(weight) else "cpu" for weight in weights}

    @contextmanager
    def watch(self) -> Iterator[list[str]]:
        """Give a list that holds, once the block has ended, the waits within it."""
        start, found = len(self.waits), []
        yield found
        found += self.waits[start:]

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, dict(kwargs or {})
        if name in _BOOKKEEPING or _is_unwatched():
            return func(*args, **kwargs)
        if name == "__get__":
            return _attribute(func, args[0])
        if name in _READS and _is_on_gpu(args[0]):
            self.largest_read = max(self.largest_read, args[0].numel())
        if name in ("to", "cuda", "cpu"):
            return self._move(name, *args, **kwargs)
        if name in _READS and _is_on_gpu(args[0]):
            if name != "tolist" and not kwargs.get("force"):
                raise TypeError("Cannot convert a CUDA tensor to NumPy.")
            self._note(name)
            return func(*args, **kwargs)

        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        on_gpu = reads_gpu = any(map(_is_on_gpu, tensors))
        if kwargs.get("device") is not None:
            on_gpu, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", "cpu"
        if name in _FROM_DATA:
            if on_gpu:
                self._note("copy")
        elif name == "copy_":
            if (on_gpu := _is_on_gpu(args[0])) != _is_on_gpu(args[1]):
                self._note("copy")
        elif reads_gpu:
            self._check_together(name, args, tensors)
        generator = kwargs.get("generator")
        if generator is not None and getattr(generator, "is_on_gpu", False) != on_gpu:
            raise RuntimeError(f"The generator of {name} is on another device.")
        if not on_gpu:
            return func(*args, **kwargs)
        with _Kernels() as kernels:
            result = func(*args, **kwargs)
        if kernels.waited and name not in _CHECKED_ON_A_CPU_ONLY:
            self._note(name)
        return _marked(result)

    def _check_together(self, name: str, args: tuple, tensors: list[Tensor]) -> None:
        """CUDA takes a single number from the host, and copies an index. All else is an error."""
        strays = [tensor for tensor in tensors if tensor.dim() and not _is_on_gpu(tensor)]
        if name in _INDEXING and _is_on_gpu(args[0]):
            parts = args[1] if isinstance(args[1], tuple) else (args[1],)
            if strays or any(isinstance(part, list | np.ndarray) for part in parts):
                self._note("copy")
        elif strays:
            raise RuntimeError(f"The tensors of {name} are on two devices.")

    def _move(self, name: str, tensor: Tensor, *args, **kwargs) -> Tensor:
        to_gpu, dtype = {"cuda": True, "cpu": False}.get(name, _is_on_gpu(tensor)), tensor.dtype
        for target in (*args, *kwargs.values()):
            if isinstance(target, Tensor):
                to_gpu, dtype = _is_on_gpu(target), target.dtype
            elif isinstance(target, str | torch.device):
                to_gpu = torch.device(target).type == "cuda"
            elif isinstance(target, torch.dtype):
                dtype = target
        if crosses := to_gpu != _is_on_gpu(tensor):
            self._note("copy")
        moved = tensor.to(dtype, copy=crosses or kwargs.get("copy", False))
        return _marked(moved) if to_gpu else moved

    def _note(self, what: str) -> None:
        frame = sys._getframe()
        while frame.f_code.co_filename.startswith((_TORCH, __file__)):
            frame = frame.f_back
        wait = Wait(what.strip("_"))
        wait.place = f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
        self.waits.append(wait)


@contextmanager
def pretend_gpu() -> Iterator[PretendGPU]:
    """Let the block believe in one CUDA device."""
    gpu = PretendGPU()
    with (
        patch.multiple(
            torch.cuda,
            is_available=lambda: not sys._getframe(1).f_code.co_filename.startswith(_TORCH),
            device_count=lambda: 1,
            get_device_name=lambda device=None: "pretend GPU",
        ),
        patch.object(torch, "Generator", _Generator),
        after_each_step(gpu.end_step),
        gpu,
    ):
        yield gpu


@contextmanager
def after_each_step(call: Callable[[list[Tensor]], None]) -> Iterator[None]:
    """Call a function with the weights, after a step of torch's optimisers or of our own."""
    step = BatchedAdam.step

    def stacked_step(optimiser, *arguments):
        step(optimiser, *arguments)
        call(list(optimiser.weights.values()))

    def hook(optimiser, args, kwargs):
        call([weight for group in optimiser.param_groups for weight in group["params"]])

    with patch.object(BatchedAdam, "step", stacked_step), register_optimizer_step_post_hook(hook):
        yield


class _Kernels(TorchDispatchMode):
    """Look inside one call, which may be a whole backward pass, for a kernel that waits."""

    waited = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first call would spend seconds on importing the compiler

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        if name in ("index", "index_put", "index_put_", "_index_put_impl_"):
            self.waited |= any(part is not None and part.dtype == torch.bool for part in args[1])
        elif kwargs.get("output_size") is None:
            self.waited |= name in _CHECKED or not _DATA_DEPENDENT.isdisjoint(func.tags)
        return func(*args, **kwargs)


class _Generator(torch.Generator):
    def __new__(cls, device: torch.device | str = "cpu"):
        generator = super().__new__(cls)
        generator.is_on_gpu = torch.device(device).type == "cuda"
        return generator

    @property
    def device(self) -> torch.device:
        return torch.device("cuda:0" if self.is_on_gpu else "cpu")


def _attribute(getter, tensor: Tensor):
    if not _is_on_gpu(tensor):
        return getter(tensor)
    pretended = {"device": torch.device("cuda:0"), "is_cuda": True, "is_cpu": False}
    name = getattr(getter.__self__, "__name__", None)
    return pretended[name] if name in pretended else _marked(getter(tensor))


def _is_unwatched() -> bool:
    return sys._getframe(2).f_code.co_filename.startswith(_UNWATCHED)


def _memory(tensor: Tensor) -> object:
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _is_on_gpu(tensor: Tensor) -> bool:
    return getattr(_memory(tensor), "is_on_gpu", False)


def _marked(result):
    for leaf in tree_leaves(result):
        if isinstance(leaf, Tensor):
            _memory(leaf).is_on_gpu = True
    return result
