"""Save small models in today's format, with their answers, for every later release to open."""

import itertools
import json
from pathlib import Path

import networkx as nx
import pandas as pd
from torch import Tensor
from torch_geometric.data import Data

from cclib import GraphEmbedder, LinkPredictor, MetaLinkPredictor, MoleculeGenerator, read_graph
from cclib.estimators.saving import FORMAT_VERSION
from cclib.experiments.studies.future_links import growing_graph
from cclib.models import VGAE, SparseGraph

# One model for each kind of scorer and of module, and the default model with and without features.
MODELS = ["ccvgae-plus", "ccvgae", "vgae", "sig-vae", "dgae", "resource-allocation"]
META_MODELS = ["cc-meta-graph-plus", "cc-meta-graph", "meta-graph"]
EMBEDDERS = {
    "lie-vae": "graph",
    "lie-vae-conditional": "node",
    "beta-vae": "graph",
}
MOLECULES = ["CCO", "CC#N", "C1CC1C=O", "c1cc[nH]c1", "C[N+](=O)[O-]", "FC(F)F"]
SMALL = {"hidden_dim": 4, "latent_dim": 3, "random_state": 0, "device": "cpu"}


class OwnDecoder(VGAE):
    """A reader's own model, whose scores need its class, the graph and the features."""

    def score_pairs(self, graph: SparseGraph, codes: Tensor, pairs: Tensor) -> Tensor:
        mixed = graph.adjacency @ graph.x
        return self.decode(codes, pairs) - (mixed[pairs[0]] - mixed[pairs[1]]).norm(dim=1)


def families(with_features: bool = True) -> nx.Graph:
    graph = nx.florentine_families_graph()
    graph.add_edges_from([("Zoë", "Medici"), ("007", "7")])
    for name in graph if with_features else ():
        graph.nodes[name]["x"] = [len(name), name < "M", name.endswith("i"), "o" in name]
    return graph


def events() -> Data:
    """Return two kinds of node, both numbered from 0, with one pair that is ruled out."""
    women = nx.davis_southern_women_graph()
    matrix = nx.bipartite.biadjacency_matrix(
        women, women.graph["top"][:10], women.graph["bottom"][:8]
    )
    rows = pd.DataFrame({"woman": matrix.tocoo().row, "event": matrix.tocoo().col, "weight": 1})
    rows.loc[len(rows)] = 0, 6, 0
    return read_graph(rows, bipartite=True, quiet=True)


def meetings(two_kinds: bool) -> Data:
    """Return a log with times, whose nodes include 0 to 9."""
    log = growing_graph(0, 60, 1_600)
    return read_graph(log.assign(source=log["source"] % 30), bipartite=two_kinds, quiet=True)


def save(model: LinkPredictor | MetaLinkPredictor, folder: Path) -> None:
    if folder.exists():  # a fixture must never change
        return
    model.save(folder)
    if isinstance(model, MetaLinkPredictor):
        model = model.adapt(families(), steps=0)  # steps would draw numbers that torch may change
    pairs = list(itertools.combinations(families(), 2))
    if model.bipartite_ is not None or model.n_cuts_:
        pairs = list(itertools.product(range(10), range(8)))
    answers = {
        "pairs": pairs,
        "scores": model.decision_function(pairs).round(6).tolist(),
        "top": model.top_k(10)[["source", "target"]].to_numpy().tolist(),
    }
    folder.with_suffix(".json").write_text(json.dumps(answers) + "\n", encoding="utf-8")


def embedder_answers(embedder: GraphEmbedder) -> dict[str, list]:
    graph = families(with_features=embedder.n_features_ > 0)
    (frame,) = embedder.traverse(graph, 1, [0.5])
    # Sorted, since ties in the order of slots are SciPy's to break.
    chances = frame.link_probability.flatten().sort().values[::9]
    code = embedder.transform([graph])[0]
    return {
        "code": code.astype(float).round(6).tolist(),
        "chances": chances.double().round(decimals=6).tolist(),
    }


def save_embedder(name: str, graphs: list[nx.Graph], folder: Path, profile: bool = True) -> None:
    if not folder.exists():
        settings = {"coordinates": 3, "hidden_dim": 4, "latents": EMBEDDERS[name], "steps": 20}
        embedder = GraphEmbedder(name, **settings, profile=profile, random_state=0, device="cpu")
        embedder.fit(graphs).save(folder)
        answers = json.dumps(embedder_answers(embedder))
        folder.with_suffix(".json").write_text(answers + "\n", encoding="utf-8")


def action_answers(embedder: GraphEmbedder) -> dict[str, list]:
    graphs = [families(False)]
    return {
        "code": embedder.transform(graphs).astype(float).round(6).tolist(),
        "chances": embedder.turn(graphs, [0.3, 0.6]).ravel()[::9].astype(float).round(6).tolist(),
    }


def save_action(graphs: list[nx.Graph], folder: Path) -> None:
    if not folder.exists():
        embedder = GraphEmbedder(
            "lie-action", hidden_dim=4, steps=20, learning_rate=0.1, random_state=0, device="cpu"
        )
        embedder.fit(graphs, after=graphs[::-1], turns=[[0.1, 0], [0, 0.1], [-0.1, 0]])
        embedder.save(folder)
        answers = json.dumps(action_answers(embedder))
        folder.with_suffix(".json").write_text(answers + "\n", encoding="utf-8")


def generator_answers(generator: MoleculeGenerator) -> dict[str, list]:
    # The fit's prior is compared as numbers, since its draws are NumPy's and torch's to change.
    prior = generator.prior_
    shifts = [[shift] * 3 for shift in (0, 0, -3, 3, 9, -9)]
    return {
        "codes": generator.transform(MOLECULES).astype(float).round(6).tolist(),
        "prior": [] if prior is None else [float(part.sum()) for part in prior],
        "rebuilt": generator.reconstruct(MOLECULES, shift=shifts),
    }


def save_generator(name: str, folder: Path) -> None:
    if not folder.exists():
        settings = {"coordinates": 3, "hidden_dim": 6, "steps": 100, "learning_rate": 0.02}
        generator = MoleculeGenerator(name, **settings, random_state=0, device="cpu")
        generator.fit([*MOLECULES, "C(C"]).save(folder)
        answers = json.dumps(generator_answers(generator))
        folder.with_suffix(".json").write_text(answers + "\n", encoding="utf-8")


def main() -> None:
    root = Path(__file__).parents[1] / "tests" / "saving" / f"version{FORMAT_VERSION}"
    graph = families()
    save(LinkPredictor(epochs=20, **SMALL).fit(families(False)), root / "ccvgae-plus-featureless")
    for name in MODELS:
        save(LinkPredictor(name, epochs=20, **SMALL).fit(graph), root / name)
    save(LinkPredictor(OwnDecoder, epochs=20, **SMALL).fit(graph), root / "OwnDecoder")
    for name in "ccvgae-plus-concepts", "concept-vgae", "ccvgae-full":
        model = LinkPredictor(name.removesuffix("-concepts"), epochs=20, **SMALL)
        save(model.fit(graph), root / name)
    for name in "ccvgae-plus-spectrum", "three-step", "ease":
        model = LinkPredictor(name.removesuffix("-spectrum"), epochs=20, **SMALL)
        save(model.fit(events()), root / f"{name}-bipartite")
    for suffix, two_kinds in ("timed", False), ("timed-spectrum", True):
        model = LinkPredictor(epochs=20, **SMALL).fit(meetings(two_kinds))
        save(model, root / f"ccvgae-plus-{suffix}")
    family = [nx.restricted_view(graph, [name], []) for name in ("Pazzi", "Strozzi", "Zoë")]
    for name in META_MODELS:
        learner = MetaLinkPredictor(name, share=0.5, loops=20, **SMALL).fit(family)
        save(learner, root / f"{name}-unadapted")
        save(learner.adapt(graph), root / name)
    for name in EMBEDDERS:
        graphs = [families(False), nx.path_graph(5)] if name == "beta-vae" else [graph, *family]
        save_embedder(name, graphs, root / name)
        save_generator(name, root / f"molecules-{name}")
        save_embedder(name, graphs, root / f"{name}-stretch", profile=name == "beta-vae")
        save_generator(name, root / f"molecules-{name}-stretch")
    plain = families(False)
    save_action(
        [nx.restricted_view(plain, [name], []) for name in ("Pazzi", "7", "Zoë")],
        root / "lie-action",
    )


if __name__ == "__main__":
    main()
