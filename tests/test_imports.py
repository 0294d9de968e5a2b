"""What an import loads, in a fresh process. import-linter holds the layers; see pyproject.toml."""

import pickle
import subprocess
import sys
from importlib.metadata import version

import pytest

import cclib


def run(program, **options):
    subprocess.run([sys.executable, "-c", program], check=True, **options)


@pytest.mark.slow
def test_names_load_on_first_use_and_the_library_loads_none_of_the_books_apparatus():
    program = """
import pickle, sys, cclib
assert {*cclib.__all__, "data", "metrics", "experiments"} <= set(dir(cclib))
assert not hasattr(cclib, "LinkPredicter") and "torch" not in sys.modules
assert pickle.load(sys.stdin.buffer).epochs == 7
[getattr(cclib, name) for name in cclib.__all__ if name != "load_results"]
cclib.data.scm_graph, cclib.metrics.auc, cclib.training.train, cclib.trust.trust_report
cclib.models.whole.LieVAE, cclib.nn.LieLayer, cclib.theory.scm.simulate
apparatus = "cclib.experiments", "cclib.plots", "cclib.cli"
assert not [name for name in sys.modules if name.startswith(apparatus)]
cclib.experiments.reproduce
"""
    run(program, input=pickle.dumps(cclib.LinkPredictor(epochs=7)))


def test_a_star_gives_the_public_names():
    names = {}
    exec("from cclib import *", names)
    assert [names[name].__name__ for name in cclib.__all__] == cclib.__all__


def test_a_misspelt_name_is_an_ordinary_error():
    with pytest.raises(ImportError, match="LinkPredicter"):
        from cclib import LinkPredicter  # noqa: F401


def test_the_version_is_the_installed_one():
    assert cclib.__version__ == version("cclib-tutorials")


@pytest.mark.slow
def test_any_module_may_be_the_first_under_a_torch_without_torchscript():
    """torch-geometric cannot load by itself there, so the workaround must always come before it."""
    run("""
import importlib, pkgutil, sys, networkx, torch, cclib
vars(torch.jit).pop("script", None)
from cclib import LinkPredictor
assert len(LinkPredictor("vgae", epochs=2).fit(networkx.karate_club_graph()).top_k(3)) == 3
assert not hasattr(torch.jit, "script")

import builtins
plain_import = builtins.__import__
def guarded(name, scope=None, *rest, **named):
    if name.startswith("torch_geometric") and (scope or {}).get("__name__", "").startswith("cclib"):
        assert "cclib._compat" in sys.modules, scope["__name__"]
    return plain_import(name, scope, *rest, **named)
builtins.__import__ = guarded

def check_as_first(name):
    for loaded in [one for one in sys.modules if one.split(".")[0] == "cclib"]:
        del sys.modules[loaded]
    module = importlib.import_module(name)
    if hasattr(module, "__path__") and "cclib._compat" not in sys.modules:
        for inner in pkgutil.iter_modules(module.__path__, f"{name}."):
            check_as_first(inner.name)
check_as_first("cclib")
""")


@pytest.mark.slow
def test_a_library_that_torch_geometric_loads_may_use_the_compilers_that_are_put_off(tmp_path):
    """As transformers does, where it is installed."""
    (tmp_path / "transformers.py").write_text("""
import importlib.util, sys
assert importlib.util.find_spec("numba")
import numba.typed
sys.seen = numba.__version__, numba.typed.List
raise ImportError
""")
    run("import sys, cclib.data; assert sys.seen", cwd=tmp_path)
