"""A fitted `LinkPredictor` as JSON values and named arrays, and back."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data

from cclib._arguments import check_choice
from cclib.data.graph import as_graph, feature_matrix, links_of
from cclib.estimators.saving import (
    OwnModelError,
    State,
    hashable_name,
    into_group,
    out_of_group,
    plain_name,
    plain_settings,
    weights_of,
)
from cclib.models.base import DEFINED, full_name
from cclib.models.ccvgae_plus import CCVGAEPlus, ExtraScorer, PairScorer
from cclib.models.concept_vgae import RateScorer
from cclib.models.ease import EASE
from cclib.models.heuristics import ThreeSteps
from cclib.models.meta_graph_plus import FamilyScorer
from cclib.models.scorers import DecoderScorer, InnerProduct, Scorer
from cclib.models.sig_vae import PoissonInnerProduct
from cclib.registry import LINK_MODELS, META_MODELS, Factory, name_of, resolve

_SCORERS: list[type[Scorer]] = [
    InnerProduct,
    PoissonInnerProduct,
    ThreeSteps,
    PairScorer,
    FamilyScorer,
    ExtraScorer,
    EASE,
    RateScorer,
]
_ARRAY_ATTRIBUTES = ("embeddings_", "phi_", "activity_")
_GRAPH_ATTRIBUTES = ("bipartite", "ruled_out")  # from format version 2
_PAIRS_CHECKED = 100


def pack(settings: dict[str, Any], fitted: Mapping[str, Any], graph: Data) -> State:
    """Return the state of a predictor with these settings and fitted attributes."""
    if "n_inputs_" in fitted and "module_" not in fitted:
        raise ValueError(
            "This model was opened without its class, so a copy would lose its weights. "
            "Open it with LinkPredictor.load(folder, model=...)."
        )
    model, scorer, names = settings["model"], fitted["scorer_"], fitted["node_names_"]
    description: dict[str, Any] = {
        "settings": plain_settings(settings | {"model": name_of(model)}),
        "note": fitted["note_"],
        "scorer": scorer.kind,
        "n_nodes": graph.num_nodes,
        "node_names": None if names is None else [plain_name(name) for name in names],
    }
    if fitted["n_cuts_"]:
        description["n_cuts"] = fitted["n_cuts_"]
    if "typical_features_" in fitted:
        description["typical_features"] = fitted["typical_features_"]
    if "kinds" in graph:
        description["kinds"] = graph.kinds
    if not isinstance(model, str) or model not in LINK_MODELS | META_MODELS:
        description["own_class"] = (
            full_name(type(fitted["module_"])) if "module_" in fitted else None
        )
    arrays = {"links": links_of(graph).numpy()} | into_group("scorer", scorer.arrays())
    arrays |= {name: graph[name].numpy() for name in _GRAPH_ATTRIBUTES if name in graph}
    arrays |= {name: fitted[name] for name in _ARRAY_ATTRIBUTES if name in fitted}
    if isinstance(scorer, DecoderScorer):
        arrays["link_scores"] = _link_scores(scorer, graph)
        arrays |= {} if graph.x is None else into_group("graph", {"x": feature_matrix(graph)})
    if "history_" in fitted:
        history = fitted["history_"]
        description["training"] = {
            "best_epoch": int(fitted["best_epoch_"]),
            "history_columns": list(history),
        }
        arrays |= {"history": history.to_numpy(float), "epochs": history.index.to_numpy(int)}
    if "module_" in fitted:  # an adapted model has a history, but no module of its own
        description["training"]["n_inputs"] = fitted["n_inputs_"]
        arrays |= weights_of(fitted["module_"])
    return description, arrays


def unpack(
    description: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[Data, Scorer | None, dict[str, Any]]:
    """Undo `pack`, but for the module, and for a scorer that is the module's own decoder."""
    graph = Data(edge_index=torch.tensor(arrays["links"]), num_nodes=description["n_nodes"])
    graph.update({name: torch.tensor(arrays[name]) for name in _GRAPH_ATTRIBUTES if name in arrays})
    graph.update(out_of_group("graph", arrays))
    graph.kinds = description.get("kinds")
    if description["node_names"] is not None:
        graph.node_names = list(map(hashable_name, description["node_names"]))

    scorer, kinds = None, {one.kind: one for one in _SCORERS}
    if (kind := description["scorer"]) != DecoderScorer.kind:
        if kind not in kinds:
            raise ValueError(f"unknown scorer {kind!r}")
        scorer = kinds[kind].from_arrays(out_of_group("scorer", arrays))

    fitted: dict[str, Any] = {name: arrays[name] for name in _ARRAY_ATTRIBUTES if name in arrays}
    fitted["n_cuts_"] = description.get("n_cuts", 0)
    if "typical_features" in description:
        fitted["typical_features_"] = description["typical_features"]
    if training := description.get("training", {}):
        epochs = pd.Index(arrays["epochs"], name="epoch")
        fitted["best_epoch_"] = training["best_epoch"]
        fitted["history_"] = pd.DataFrame(arrays["history"], epochs, training["history_columns"])
    if "n_inputs" in training:
        fitted["n_inputs_"] = training["n_inputs"]
    return as_graph(graph), scorer, fitted


def factory_of(description: dict[str, Any], given: Factory | None) -> Factory | None:
    """Return what builds the saved module, or None if there is none or it can be done without."""
    name = description["settings"]["model"]
    if "own_class" not in description:
        check_choice("model", name, LINK_MODELS | META_MODELS)
        if given is not None:
            raise OwnModelError(f"it holds the model {name!r}, so it takes no model=.")
        return resolve(name, LINK_MODELS) if "n_inputs" in description.get("training", {}) else None
    if given is not None or (path := description["own_class"]) is None:
        return given
    # Only a class that is already defined, so that opening a file never imports what it names.
    found = DEFINED.get(path)
    if description["scorer"] != DecoderScorer.kind:
        return found if found is not None and found.__name__ == name else None
    if found is None:
        raise OwnModelError(
            f"it scores by the decoder of {path}, whose code is not saved. In Python, define or "
            "import that class first, or pass it: LinkPredictor.load(folder, model=...)."
        )
    return found


def model_setting(description: dict[str, Any], given: Factory | None, factory: Factory) -> Any:
    """Return the ``model`` that would repeat the saved fit, or else just its name."""
    name = description["settings"]["model"]
    is_as_fitted = given is not None or ("own_class" in description and name_of(factory) == name)
    return factory if is_as_fitted else name


@contextlib.contextmanager
def rebuilding(description: dict[str, Any]) -> Iterator[None]:
    """Blame a failure on the reader's class, if the saved module is of one."""
    try:
        yield
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        if "own_class" not in description:
            raise
        raise OwnModelError(
            f"{description['own_class']} is not built as it was for the fit. Pass the class or "
            f"factory that was used, as LinkPredictor.load(folder, model=...). {error}"
        ) from error


def as_saved(module: torch.nn.Module, arrays: dict[str, np.ndarray]) -> torch.nn.Module:
    """Migrate a ``ccvgae-plus`` with no concepts: its own encoder's weights take their place."""
    if isinstance(module, CCVGAEPlus) and "module/adjustment" in arrays:
        del module.concepts
        for name in "adjustment", "hop_logits", "log_std":
            module.register_buffer(name, torch.tensor(arrays[f"module/{name}"]))
    return module


def check_scores(scorer: Scorer, graph: Data, arrays: dict[str, np.ndarray]) -> None:
    """Raise if a decoder has changed in a way that its weights do not show."""
    if not np.allclose(_link_scores(scorer, graph), arrays["link_scores"], rtol=1e-3, atol=1e-3):
        raise ValueError("It no longer gives the saved scores.")


def _link_scores(scorer: Scorer, graph: Data) -> np.ndarray:
    return scorer.score_pairs(links_of(graph)[:, :_PAIRS_CHECKED].numpy())
