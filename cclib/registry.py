"""Each estimator's models by name, and how a name or a reader's own class becomes a module.

The tables give each model's place in `cclib.models` as text, so that ``cclib --help`` can list the
names without waiting for torch. The first of a table is its estimator's default.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

HEURISTICS = {
    "degree": "heuristics:degree",
    "common-neighbours": "heuristics:common_neighbours",
    "resource-allocation": "heuristics:resource_allocation",
    "feature-cosine": "heuristics:feature_cosine",
}
# Two nodes of different kinds share no neighbour, so there these are the ones to beat.
BIPARTITE_HEURISTICS = {
    "popularity": "heuristics:degree_product",
    "three-step": "heuristics:three_step",
    "ease": "ease:ease",
}
UNTRAINED = HEURISTICS | BIPARTITE_HEURISTICS | {"recency": "heuristics:recency"}
LINK_MODELS = {
    "ccvgae-plus": "ccvgae_plus:CCVGAEPlus",
    "concept-vgae": "concept_vgae:ConceptVGAE",
    "vgae": "vgae:VGAE",
    "sig-vae": "sig_vae:SIGVAE",
    "dgae": "dgae:DGAE",
    "ccvgae": "ccvgae:CCVGAE",
    "ccvgae-no-dag": "ccvgae:without_dag",
    "ccvgae-no-mse": "ccvgae:without_mse",
    "ccvgae-full": "ccvgae_full:FullCCVGAE",
} | UNTRAINED
META_MODELS = {
    "cc-meta-graph-plus": "meta_graph_plus:CCMetaGraphPlus",
    "meta-graph": "meta_graph:MetaGraph",
    "cc-meta-graph": "meta_graph:CCMetaGraph",
    "rand-meta-graph": "meta_graph:MetaGraph",
}
WHOLE_MODELS = {
    "lie-vae": "whole.lie_vae:LieVAE",
    "lie-vae-conditional": "whole.lie_vae:ConditionalLieVAE",
    "beta-vae": "whole.lie_vae:BetaVAE",
}
# The last is for graphs on shared nodes, and learns from pairs of them.
EMBEDDER_MODELS = WHOLE_MODELS | {"lie-action": "whole.action_vae:LieActionVAE"}
MOLECULE_MODELS = {
    "lie-vae": "whole.molecule_vae:MoleculeLieVAE",
    "lie-vae-conditional": "whole.molecule_vae:MoleculeConditionalLieVAE",
    "beta-vae": "whole.molecule_vae:MoleculeBetaVAE",
}

Factory = Callable[..., Any]


def resolve(model: str | Factory, table: Mapping[str, str]) -> Factory:
    """Return what a name stands for, or a class or factory as it is."""
    if isinstance(model, str) and model in table:
        return pkgutil.resolve_name(f"cclib.models.{table[model]}")
    if hasattr(model, "state_dict") and not isinstance(model, type):
        raise TypeError(
            f"Pass the class {type(model).__name__}, or a function that builds one, and not a "
            "module that is already built: each fit starts afresh."
        )
    if not callable(model):
        raise ValueError(f"Unknown model {model!r}. Choose from: {', '.join(table)}.")
    return model


def name_of(model: str | Factory) -> str:
    """Return what reports and tables call a model."""
    if isinstance(model, partial):
        fixed = (f"{name}={value!r}" for name, value in model.keywords.items())
        return f"{name_of(model.func)}({', '.join(fixed)})"
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)


def build(
    factory: Factory, num_features: int, chosen: dict[str, Any], defaults: dict[str, Any]
) -> Any:
    """Call a class or a factory with the number of features, and the settings that it names.

    It gets one of the estimator's ``defaults`` only where it has no default of its own.
    """
    settings = {}
    for name, parameter in _parameters(factory, num_features).items():
        if name in chosen:
            settings[name] = chosen[name]
        elif name in defaults and parameter.default is parameter.empty:
            settings[name] = defaults[name]
    return factory(num_features, **settings)


def _parameters(factory: Factory, num_features: int) -> dict[str, inspect.Parameter]:
    """Return those that a call may set, with any that ``**kwargs`` passes on."""
    fixed = factory.keywords if isinstance(factory, partial) else {}
    callee = factory.func if isinstance(factory, partial) else factory
    found: dict[str, inspect.Parameter] = {}
    for call in _calls(callee, lambda: type(factory(num_features))):
        parameters = inspect.signature(call).parameters
        found = dict(parameters) | found
        if all(one.kind is not one.VAR_KEYWORD for one in parameters.values()):
            break
    return {name: parameter for name, parameter in found.items() if name not in fixed}


def _calls(callee: Factory, class_built: Callable[[], type]) -> Iterator[Factory]:
    """Yield a function, then the constructor of the class that it builds, then its parents'."""
    if not isinstance(callee, type):
        yield callee
        callee = class_built()
    yield from (vars(one)["__init__"] for one in callee.__mro__ if "__init__" in vars(one))
