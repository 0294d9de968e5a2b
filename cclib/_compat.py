"""Load torch-geometric quickly, and under any torch. Each package that uses it imports this first.

As it loads, torch-geometric 2.8 imports two compilers that it seldom uses, which takes longer than
loading torch. It also calls ``torch.jit.script``, on two classes that work as well without it, and
torch 2.16 has no such function.
"""

import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any

import torch

_SELDOM_USED = ("torch._dynamo", "numba")


class _Deferred(ModuleType):
    """Stands for a module, and imports it once something is asked of it."""

    def __getattr__(self, name: str) -> Any:
        if name in ("__file__", "__wrapped__"):  # `inspect` asks every module for these
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


_lacks_script = not hasattr(torch.jit, "script")
if _lacks_script:
    vars(torch.jit)["script"] = lambda module: module
for _name in _SELDOM_USED:
    if _name not in sys.modules and (_spec := importlib.util.find_spec(_name)):
        sys.modules[_name] = _Deferred(_name)
        sys.modules[_name].__spec__ = _spec
try:
    importlib.import_module("torch_geometric")
finally:
    for _name in _SELDOM_USED:
        if isinstance(sys.modules.get(_name), _Deferred):
            del sys.modules[_name]
    if _lacks_script:
        del torch.jit.script
