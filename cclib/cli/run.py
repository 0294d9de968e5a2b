"""``cclib predict`` and ``cclib generate``: fit or load one model, and print its answers."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cclib._arguments import check_choice, check_count
from cclib.cli import FAILED, io, note, printable, stop
from cclib.cli.commands import DEFAULT_TOP, Generate, Predict
from cclib.data.chemistry import rdkit
from cclib.data.datasets import MOLECULES, cache_folder, load_dataset, split_molecules
from cclib.data.graph import side_of
from cclib.data.io.smiles import read_smiles
from cclib.data.io.text import counted
from cclib.estimators.generator import MAX_SAMPLES, MoleculeGenerator
from cclib.estimators.link_predictor import LinkPredictor
from cclib.estimators.ranking import uses_shortlist
from cclib.estimators.saving import check_target
from cclib.registry import LINK_MODELS, MOLECULE_MODELS
from cclib.training import resolve_device
from cclib.trust import trust_report

if TYPE_CHECKING:  # `cclib._compat` must load first
    from torch_geometric.data import Data

MAX_TOP, MAX_EXPLAINED = 10_000_000, 200_000

_LAYOUT = ("separator", "header", "encoding")  # with --load, these describe the file of pairs
_EXPLAINED = ("ccvgae-plus", "concept-vgae")
_TRAINING = ("features", "model", "seed", "save")
_UNCHECKED = (
    "No check was possible: the graph has too few links or non-links to hold out, or its nodes "
    "have too few links each.\nCaution: these predictions may be no better than chance."
)


@io.plain_messages()
def predict(options: Predict) -> None:
    """Go from a file of links, or from a saved model, to named links."""
    top, node, each = options.top, options.node, options.each
    if top is not None:
        check_count("--top", top)
    if options.pairs is not None:
        io.refuse_together(
            "--pairs, which scores just the pairs given", top=top, node=node, each=each
        )
    else:
        io.refuse_together("no --pairs", pairs_columns=options.pairs_columns)
    if each:
        io.refuse_together("--each, which lists every node", node=node)
    io.refuse_shared_input(options.edges, options.features, options.pairs)

    if options.load is not None and options.edges is None:
        predictor, question = _load_predictor(options.load, options)
    elif options.edges is not None and options.load is None:
        predictor, question = _fit_predictor(options.edges, options)
    else:
        raise ValueError("Give either a file of links or --load DIR. See cclib predict --help.")
    save_error = _try_to_save(predictor, options.save)
    links = question.answer(predictor)
    io.show_links(_explained(predictor, links) if options.explain else links)
    if save_error:
        stop(save_error, FAILED)


@io.plain_messages()
def generate(options: Generate) -> None:
    """Print new molecules, from shipped weights, a saved model or a file of SMILES."""
    rdkit()
    check_count("--count", options.count)
    if options.count > MAX_SAMPLES:
        raise ValueError(f"--count can be at most {MAX_SAMPLES:,}.")
    check_count("--seed", options.seed, minimum=0)
    model, device = options.model or next(iter(MOLECULE_MODELS)), options.device or "auto"
    check_choice("model", model, MOLECULE_MODELS)
    resolve_device(device)
    sizes = {"steps": options.steps, "max_atoms": options.max_atoms}
    layout = {"column": options.column, "encoding": options.encoding}

    if options.source is None:
        io.refuse_together("no molecules to train on", save=options.save, **layout, **sizes)
        if options.load is None:
            generator = MoleculeGenerator.pretrained(model)
        else:
            io.refuse_together("--load, which trains nothing", model=options.model)
            generator = MoleculeGenerator.load(options.load)
        generator.set_params(device=device)
    else:
        io.refuse_together("molecules to train on", load=options.load)
        generator = MoleculeGenerator(model, random_state=options.seed, device=device)
        generator.set_params(**{name: size for name, size in sizes.items() if size is not None})
        if options.save is not None:
            check_target(options.save, "MoleculeGenerator")
        generator.fit(
            _read_molecules(options.source, layout), checkpoints=cache_folder() / "training"
        )
    save_error = _try_to_save(generator, options.save)

    samples = pd.DataFrame({"smiles": generator.sample(options.count, random_state=options.seed)})
    note(
        f"Drew {counted(options.count, 'molecule')} ({samples['smiles'].nunique():,} different) "
        f"from {generator.model}, trained on {generator.n_molecules_:,}. "
        "They are teaching samples, not vetted compounds."
    )
    if sys.stdout.isatty():
        io.show_table(samples)
    else:
        io.show_csv(samples)
    if save_error:
        stop(save_error, FAILED)


class _Question:
    """What the user asks, checked against the names before any time goes into training."""

    def __init__(
        self, options: Predict, names: Sequence[Hashable], side: np.ndarray | None, **layout: Any
    ) -> None:
        self.top, self.each, self.exact = options.top or DEFAULT_TOP, options.each, options.exact
        sources = len(names) if side is None else int((~side).sum())
        self.num_pairs = math.comb(sources, 2) if side is None else sources * int(side.sum())
        self.num_lists = sources if self.each else 1
        limit, how = (MAX_EXPLAINED, " with --explain") if options.explain else (MAX_TOP, "")
        if options.node is None and min(self.top * self.num_lists, self.num_pairs) > limit:
            most = limit // self.num_lists
            if not most:
                raise ValueError(f"--each takes at most {limit:,} nodes{how}.")
            raise ValueError(f"--top can be at most {most:,} on a graph of this size{how}.")
        nodes = io.Nodes(names, side)
        self.node = None if options.node is None else nodes.find(options.node, "--node")
        self.pairs = None
        if options.pairs is not None:
            self.pairs = nodes.pairs_in(options.pairs, options.pairs_columns, **layout)
            if options.explain and len(self.pairs) > limit:
                raise ValueError(f"--explain takes at most {limit:,} pairs.")

    def answer(self, predictor: LinkPredictor) -> pd.DataFrame:
        if self.pairs is not None:
            asked = pd.DataFrame(self.pairs, columns=["source", "target"], dtype=object)
            return asked.assign(score=predictor.decision_function(self.pairs))
        if self.node is None and not self.exact and uses_shortlist(self.num_pairs):
            note(
                f"With {predictor.n_nodes_:,} nodes, only a shortlist of close or well-connected "
                "pairs is scored. --exact scores all pairs."
            )
        links = predictor.top_k(self.top, self.node, each=self.each, exact=self.exact or None)
        if links.empty and self.node is None:
            raise ValueError("The graph is complete, so there is no link left to predict.")
        if self.each and len(links) < self.top * self.num_lists:
            note(f"Some nodes have fewer than {self.top:,} unlinked partners, so fewer rows.")
        elif len(links) < self.top:
            note(f"Listing all the unlinked pairs that there are: {len(links):,}.")
        return links


def _explained(predictor: LinkPredictor, links: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each reason of each link, and say what the concepts among them are."""
    reasons = predictor.explain(links)
    named = set(reasons["reason"])
    if any(reason.startswith("concept ") for reason in named):
        note("The numbers of these concepts are this model's, and not those of cclib concepts.")
        typical = predictor.concepts(3).set_index("concept").sort_index()
        for concept, (_, nodes, features) in typical.iterrows():
            if f"concept {concept}" in named:
                names = printable("; ".join(map(str, nodes + features))) or "no node"
                note(f"Concept {concept} is typical of {names}.")
    return reasons.join(links, on="pair")[[*links, "reason", "contribution"]]


def _load_predictor(folder: Path, options: Predict) -> tuple[LinkPredictor, _Question]:
    reading = options.reading()
    layout = {name: reading.pop(name) for name in _LAYOUT} if options.pairs else {}
    training = {name: getattr(options, name) for name in _TRAINING}
    io.refuse_together("--load, which trains nothing", **training, **reading)
    resolve_device(device := options.device or "auto")
    predictor = LinkPredictor.load(folder).set_params(device=device)
    if options.explain:
        predictor.explain([])  # some models refuse
    names = predictor.node_names_ or range(predictor.n_nodes_)
    question = _Question(options, names, predictor.bipartite_, kinds=predictor.kinds_, **layout)
    note(f"Loaded {predictor.model}, fitted on {len(names):,} nodes, from {folder}.")
    note(predictor.note_ or "It was saved without a check on held-out links.")
    return predictor, question


def _fit_predictor(edges: Path, options: Predict) -> tuple[LinkPredictor, _Question]:
    seed = options.seed or 0
    predictor = LinkPredictor(random_state=seed, device=options.device or "auto")
    if options.model is not None:
        check_choice("model", options.model, LINK_MODELS)
        predictor.set_params(model=options.model)
    if predictor.model not in _EXPLAINED:
        only = f"{predictor.model}: only {' and '.join(_EXPLAINED)} give reasons"
        io.refuse_together(only, explain=options.explain)
    check_count("--seed", seed, minimum=0)
    resolve_device(predictor.device)
    if options.save is not None:
        check_target(options.save, "LinkPredictor")
    graph = io.read_input(edges, options.features, **options.reading())
    io.refuse_timeless_recency([predictor.model], graph)
    layout = {"kinds": graph.get("kinds"), "encoding": options.encoding}
    question = _Question(options, graph.node_names, side_of(graph), **layout)

    is_one_list = options.node is None and not options.each
    verdict = _verdict(predictor, graph, options.top if is_one_list else None)
    note(verdict)
    predictor.fit(graph).note_ = verdict
    of_time = _of_time(predictor, graph)
    note(f"The predictions come from {predictor.model}, fitted on all the links{of_time}.")
    return predictor, question


def _of_time(predictor: LinkPredictor, graph: Data) -> str:
    if predictor.n_cuts_:
        return f" and on what followed {counted(predictor.n_cuts_, 'cut')} of their history"
    if "history" not in graph or predictor.model == "recency":
        return ""
    can_learn = predictor.model == LinkPredictor().model
    return ", but not on their times" + (", which are too few to learn from" * can_learn)


def _verdict(predictor: LinkPredictor, graph: Data, top: int | None) -> str:
    verdict = str(trust_report(predictor, graph, top=top) or _UNCHECKED)
    if unlinked := graph.num_nodes - len(graph.edge_index[0].unique()):
        verdict += (
            f"\nThe check does not cover the pairs of {counted(unlinked, 'node')} with no link."
        )
    return verdict


def _read_molecules(source: str, layout: dict[str, str | None]) -> list[str]:
    if source.lower() not in MOLECULES or Path(source).is_file():
        smiles = read_smiles(source, **layout)
        note(f"Read {counted(len(smiles), 'row')} from {source}.")
        return smiles
    io.refuse_together("a named data set", **layout)
    smiles = split_molecules(load_dataset(source))["train"]
    note(f"The training part of {source} has {counted(len(smiles), 'molecule')}.")
    return smiles


def _try_to_save(model: LinkPredictor | MoleculeGenerator, folder: Path | None) -> str | None:
    """Return what went wrong, to be said last: a failed save must not cost the results."""
    if folder is None:
        return None
    try:
        model.save(folder)
    except (OSError, ValueError, MemoryError) as error:
        return f"Error: the model was not saved to {folder}. {str(error) or 'Out of memory.'}"
    note(f"Saved the model to {folder}.")
    return None
