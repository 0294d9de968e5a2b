"""A user's list of graphs, and the features that they must share."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from cclib.data.graph import GraphLike, as_graph
from cclib.data.io.edge_lists import FeatureName


def listed(graphs: Iterable[GraphLike], advice_for_one: str) -> list[GraphLike]:
    """Return the graphs as a list, or say what to pass instead."""
    refusal = f"Expected a list of graphs, not a {type(graphs).__name__}."
    if isinstance(graphs, Mapping | Batch):
        method = "to_data_list" if isinstance(graphs, Batch) else "values"
        raise TypeError(f"{refusal} Pass graphs.{method}().")
    if isinstance(graphs, pd.DataFrame):
        raise TypeError(f"{refusal} If one of its columns holds graphs, pass that column.")
    if isinstance(graphs, GraphLike | str | os.PathLike) or not isinstance(graphs, Iterable):
        raise TypeError(f"{refusal} {advice_for_one}")
    members = list(graphs)
    if not members:
        raise ValueError("The list of graphs is empty.")
    if any(isinstance(member, Batch) for member in members):
        raise TypeError("Expected graphs, not batches of them. Of a DataLoader, pass its dataset.")
    return members


def checked_graphs(graphs: Iterable[GraphLike], label: str = "graphs") -> list[Data]:
    """Return each of a list of graphs as `with_nodes` does."""
    members = []
    for place, graph in enumerate(listed(graphs, "Put it in a list.")):
        with blaming(place, label):
            members.append(with_nodes(graph))
    return members


def with_nodes(graph: GraphLike) -> Data:
    """Return one graph as `as_graph` does, if it has any nodes."""
    if isinstance(graph, Batch):
        raise TypeError("Expected one graph, not a batch of them.")
    member = as_graph(graph)
    if not member.num_nodes:
        raise ValueError("The graph has no nodes.")
    return member


@contextlib.contextmanager
def blaming(place: int, label: str = "graphs") -> Iterator[None]:
    """Begin an error's message with the place of its graph in the list."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"{label}[{place}]: {error}") from error


def shared_features(graphs: Sequence[Data]) -> tuple[int, list[FeatureName] | None]:
    """Return how many features the graphs share, and their names if every graph gives some."""
    named = [_names_of(graph) for graph in graphs]
    if not all(named):
        if len({tuple(names) for names in named if names}) > 1:
            raise ValueError(
                f"graphs[{named.index([])}] has no feature names, so columns must be matched by "
                "position. But the other graphs name theirs differently, or in other orders."
            )
        return _count_features(graphs[0]), None
    # In the order first seen, and a repeated name as often as any graph has it.
    numbered = dict.fromkeys(pair for names in named for pair in _numbered(names))
    return len(numbered), [name for name, _ in numbered]


def match_features(graph: Data, count: int, names: list[FeatureName] | None) -> None:
    """Put a graph's features in the order of `shared_features`, in place."""
    own = _names_of(graph)
    if names and own:
        graph.x = _rearrange(graph.x, own, names)
    if _count_features(graph) != count:
        raise ValueError(
            f"The graph has {_count_features(graph)} features, but its family has {count}. "
            "All graphs need the same columns."
        )


def _count_features(graph: Data) -> int:
    return 0 if graph.x is None else graph.x.shape[1]


def _names_of(graph: Data) -> list[FeatureName]:
    """Return any names of a graph's features. One that a user gave as text is a column's."""
    # Data.clone and Data.to turn each pair into a list.
    return [
        (name[0], name[1])
        if isinstance(name, tuple | list) and len(name) == 2
        else (str(name), None)
        for name in getattr(graph, "feature_names", ())
    ]


def _rearrange(x: Tensor, names: Sequence[FeatureName], wanted: Sequence[FeatureName]) -> Tensor:
    """Return the wanted features. A category that is absent is 0, and an unwanted one is dropped.

    Raises:
        ValueError: If the two lists do not come from the same columns.
    """
    own, others = _columns(names), _columns(wanted)
    if lacking := sorted(others - own):
        raise ValueError(f"The graph lacks {lacking[0]}, which others of its family have.")
    if extra := sorted(own - others):
        raise ValueError(f"The graph has {extra[0]}, which its family lacks.")
    places = {name: place for place, name in enumerate(_numbered(names))}
    padded = torch.nn.functional.pad(x.to_dense(), (0, 1))
    return padded[:, [places.get(name, -1) for name in _numbered(wanted)]]


def _columns(names: Sequence[FeatureName]) -> set[str]:
    return {
        f"a column {heading!r} of {'numbers' if category is None else 'categories'}"
        for heading, category in names
    }


def _numbered(names: Sequence[FeatureName]) -> list[tuple[FeatureName, int]]:
    """Tell apart columns that share a heading."""
    counts: Counter[FeatureName] = Counter()
    numbered = []
    for name in names:
        counts[name] += 1
        numbered.append((name, counts[name]))
    return numbered
