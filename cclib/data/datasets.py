"""Named data sets, from a local folder, the user's cache or their public address.

After the entry points come the parsers of each kind of set, and last the tables of their layouts.
"""

import hashlib
import io
import itertools
import json
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import platformdirs
import torch
from torch.nn.functional import one_hot
from torch_geometric.data import Data
from torch_geometric.io import read_planetoid_data
from torch_geometric.utils import coalesce, remove_self_loops

from cclib._arguments import check_choice
from cclib.data.chemistry import canonical
from cclib.data.downloads import ADDRESSES, DatasetUnavailableError, Loaded, Source
from cclib.data.graph import as_graph
from cclib.data.io.smiles import read_smiles
from cclib.data.io.text import naming, read_text
from cclib.data.reader import read_graph
from cclib.data.synthetic import LEVELS, factor_graphs, scm_graph

_PLANETOID_PICKLES = ("x", "tx", "allx", "y", "ty", "ally", "graph")
_GEOM_GCN_FILES = ("out1_node_feature_label.txt", "out1_graph_edges.txt")

_SAMPLED_DISEASES = 100
_DISEASE_FEATURES = 4
_DISEASE_HEADINGS = ["id", "name", "class"]

_Pairs = list[tuple[str, str]]

_PPI_PARTS = ("train", "valid", "test")
_PPI_KINDS = ("graph.json", "feats.npy", "graph_id.npy")
_PPI_FILES = [f"{part}_{kind}" for part in _PPI_PARTS for kind in _PPI_KINDS]
_FIRSTMM_FILES = [f"FIRSTMM_DB_{part}.txt" for part in ("A", "graph_indicator", "node_labels")]

_EMAIL_FILES = ("email-Eu-core.txt.gz", "email-Eu-core-department-labels.txt.gz")
_CLASSES_FILE = "train_test_classes.json"


def load_dataset(name: str) -> Data | list[Data] | list[str]:
    """Return a named graph, or a family's list of graphs, undirected and without self-loops.

    The folder named by ``CCLIB_DATA`` is looked in first and never written to. Then comes the
    user's cache, and last a download into that cache.

    Args:
        name: ``cora``, ``citeseer``, ``cornell``, ``texas``, ``wisconsin`` or ``actor``, which
            have features ``x`` and classes ``y``; ``synthetic``, which is
            ``scm_graph(random_state=0)``; ``drisk``, from your own copy, and its stand-in
            ``diseasome``; ``cornell-2020``; ``chameleon``; or the featureless ``ca-grqc``,
            ``as20graph``, ``asoiaf``, ``polbooks``, ``netscience``, ``basophil``, ``gowalla``,
            ``squirrel`` and ``diseasome-whole``, whose classes ``y`` have ``class_names``.
            ``collegemsg``, ``bitcoin-otc`` and ``asoiaf-books`` have times, and ``chg-miner`` has
            two kinds of node. ``email-eu-core`` has departments as ``y``.
            The families are ``ppi`` and ``firstmm_db``; and ``enzymes``, ``letter_high``,
            ``reddit`` and ``triangles``, whose graphs have a class ``y`` that may be ``novel``.
            ``erdos-renyi`` and ``watts-strogatz`` are the graphs of `factor_graphs`, with seed 0.
            ``qm9`` and ``zinc`` are lists of molecules, as SMILES.

    Raises:
        DatasetUnavailableError: If there is no readable copy and no download. The message says
            which files go where.
    """
    loaded = load_as_stored(name)
    if isinstance(loaded, list):
        return [one if isinstance(one, str) else _with_truth(one) for one in loaded]
    return _with_truth(loaded)


def cache_folder() -> Path:
    """Return where downloads are kept."""
    return platformdirs.user_cache_path("cclib-tutorials")


def load_as_stored(name: str) -> Loaded:
    """Return a named graph with the directions and self-loops that torch-geometric gives it."""
    name = name.lower() if isinstance(name, str) else name
    check_choice("data set", name, [*LAYOUTS, "synthetic", *LEVELS])
    if name == "synthetic":
        return scm_graph(random_state=0)
    if name in LEVELS:
        return factor_graphs(name, random_state=0)[0]
    cache = cache_folder()
    local = os.environ.get("CCLIB_DATA")
    roots = [Path(local).expanduser(), cache] if local else [cache]
    for root in roots:
        for source in LAYOUTS[name]:
            if not source.missing(root):
                return source.read_copy(root)
    if name == "drisk":
        raise DatasetUnavailableError(
            "The data set 'drisk' has no public address. Get the disease pairs by way of Xu, Li "
            "and Wang, 'dRiskKB' (doi:10.1186/1471-2105-15-105), and save them as a table with the "
            f"headings source and target, in {roots[0] / 'dRiskKB/disease_edges.csv'}."
        )
    (public,) = (source for source in LAYOUTS[name] if source.has_address())
    return public.download(name, cache, roots[0])


def split_molecules(smiles: list[str]) -> dict[str, list[str]]:
    """Deal molecules into ``train``, ``validation`` and ``test`` parts, as canonical SMILES.

    Of every twenty rows, the first two are for testing and the third for validation. A row that is
    not a valid molecule, or that repeats an earlier one, is dropped, so no two parts share any.
    """
    first_rows: dict[str | None, int] = {}
    for row, text in enumerate(smiles):
        first_rows.setdefault(canonical(text), row)
    parts: dict[str, list[str]] = {"train": [], "validation": [], "test": []}
    part_of_row = {0: "test", 1: "test", 2: "validation"}
    for name, row in first_rows.items():
        if name is not None:
            parts[part_of_row.get(row % 20, "train")].append(name)
    return parts


def _with_truth(stored: Data) -> Data:
    """Return what `as_graph` keeps, and any classes or planted causes."""
    graph = as_graph(stored)
    for truth in "y", "class_names", "novel", "phi", "factors", "noise":
        if truth in stored:
            graph[truth] = stored[truth]
    return graph


def _planetoid(folder: str) -> Source:
    def parse(index: Path, *pickles: Path) -> Data:
        for path in pickles:  # a pickle can run code, so a local copy is checked too
            published = ADDRESSES[f"{folder}/raw/{path.name}"]
            if hashlib.sha256(path.read_bytes()).hexdigest() != published.sha256:
                raise ValueError(
                    f"{path.name} has the wrong checksum, and so was not unpickled. "
                    f"The published file is at {published.url}"
                )
        return read_planetoid_data(str(index.parent), folder)

    files = [f"ind.{folder.lower()}.{part}" for part in ("test.index", *_PLANETOID_PICKLES)]
    return Source(f"{folder}/raw", files, parse)


def _parse_web_pages(nodes: Path, links: Path) -> Data:
    """A page's features are a whole row of zeros and ones."""
    features, y = _read_geom_gcn_nodes(nodes)
    return _geom_gcn_graph(torch.tensor(features, dtype=torch.float32), y, links)


def _parse_actors(nodes: Path, links: Path) -> Data:
    """An actor's features are the numbers of the columns that hold a one."""
    features, y = _read_geom_gcn_nodes(nodes)
    rows = [node for node, columns in enumerate(features) for _ in columns]
    x = torch.zeros(len(features), max(map(max, features)) + 1)
    x[rows, np.concatenate(features)] = 1
    return _geom_gcn_graph(x, y, links)


def _read_geom_gcn_nodes(path: Path) -> tuple[list[list[int]], list[int]]:
    """Return the features and the classes, in the order of the nodes' numbers."""
    lines = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:])
    rows = sorted((int(node), features, int(label)) for node, features, label in lines)
    return [list(map(int, row[1].split(","))) for row in rows], [row[2] for row in rows]


def _geom_gcn_graph(x: torch.Tensor, y: list[int], links: Path) -> Data:
    ends = torch.from_numpy(np.loadtxt(links, np.int64, skiprows=1, ndmin=2)).T
    if ends.max() >= len(x):
        raise ValueError(f"{links.name} names more than the {len(x)} nodes that have features")
    return Data(x=x, edge_index=coalesce(ends, num_nodes=len(x)), y=torch.tensor(y))


def _parse_ppi_archive(path: Path) -> list[Data]:
    with zipfile.ZipFile(path) as archive:
        return _parse_ppi(zipfile.Path(archive))


def _parse_ppi(folder: Path | zipfile.Path) -> list[Data]:
    graphs = []
    for part in _PPI_PARTS:
        graph, *arrays = ((folder / f"{part}_{kind}").read_bytes() for kind in _PPI_KINDS)
        links = [[link["source"], link["target"]] for link in json.loads(graph)["links"]]
        x, tissues = (torch.tensor(np.load(io.BytesIO(a), allow_pickle=False)) for a in arrays)
        whole = Data(x=x.float(), edge_index=torch.from_numpy(np.array(links)).T)
        graphs += [whole.subgraph(tissues == tissue) for tissue in tissues.unique()]
    return graphs


def _parse_firstmm(*paths: Path) -> list[Data]:
    # x is the part label alone. Coordinates would give the links away.
    links, objects, parts = (
        torch.from_numpy(np.loadtxt(p, np.int64, delimiter=",")) for p in paths
    )
    ends = coalesce(remove_self_loops(links.T - 1)[0])
    whole = Data(x=one_hot(parts - parts.min()).float(), edge_index=ends)
    return [whole.subgraph(objects == one) for one in objects.unique()]


def _parse_classified(graphs_file: Path, classes_file: Path) -> list[Data]:
    """Read one of the sets of Chauhan, Nathani and Kaul, which have base and novel classes."""
    classes = json.loads(read_text(classes_file))
    lines = (list(map(int, line.split())) for line in read_text(graphs_file).splitlines())
    rows = filter(None, lines)
    try:
        (count,) = next(rows)
        graphs = [_next_classified(rows) for _ in range(count)]
    except StopIteration:
        raise ValueError("the file ends before its last graph does") from None
    if next(rows, None):
        raise ValueError(f"there are more lines than {count} graphs need")
    labels = {int(graph.y) for graph in graphs}
    if sorted([*classes["train"], *classes["test"]]) != sorted(labels):
        raise ValueError(f"{_CLASSES_FILE} must list each class once")
    tags = torch.cat([graph.x for graph in graphs]).unique()
    has_features = graphs_file.name.startswith("ENZYMES")  # elsewhere a tag is the node's degree
    for graph in graphs:
        graph.novel = int(graph.y) in classes["test"]
        kinds = torch.searchsorted(tags, graph.x)
        graph.x = one_hot(kinds, len(tags)).float() if has_features else None
    return graphs


def _next_classified(rows: Iterator[list[int]]) -> Data:
    """Read the line "nodes class", and then "tag degree neighbours…" for each node."""
    size, label = next(rows)
    nodes = [next(rows) for _ in range(size)]
    if any(row[1] != len(row) - 2 or not all(0 <= j < size for j in row[2:]) for row in nodes):
        raise ValueError("a node's neighbours do not fit its degree, or its graph")
    links = torch.tensor([(i, j) for i, row in enumerate(nodes) for j in row[2:]], dtype=torch.long)
    tags = torch.tensor([row[0] for row in nodes])
    return Data(x=tags, edge_index=links.view(-1, 2).T, y=torch.tensor([label]), num_nodes=size)


def _parse_disease_sample(path: Path) -> Data:
    """Return 100 connected diseases, each with one of four random one-hot features.

    The paper samples nodes at random, which would keep hardly any links. We roll a snowball: from
    one random disease, take its neighbours, then theirs. The order of the pairs does not matter.
    """
    pairs = _read_diseasome(path)[0] if path.suffix == ".gexf" else _read_disease_links(path)
    whole = nx.Graph(sorted(sorted(pair) for pair in pairs))
    largest = sorted(max(nx.connected_components(whole), key=len, default=()))
    if len(largest) < _SAMPLED_DISEASES:
        raise ValueError(
            f"only {len(largest)} diseases are connected, and {_SAMPLED_DISEASES} are needed"
        )
    rng = np.random.default_rng(0)
    start = largest[rng.integers(len(largest))]
    reached = nx.bfs_edges(
        whole, start, sort_neighbors=lambda near: rng.permutation(sorted(near)).tolist()
    )
    names = [start, *(name for _, name in itertools.islice(reached, _SAMPLED_DISEASES - 1))]

    sample = nx.Graph()
    features = np.eye(_DISEASE_FEATURES)[rng.integers(_DISEASE_FEATURES, size=_SAMPLED_DISEASES)]
    sample.add_nodes_from((name, {"x": x}) for name, x in zip(names, features, strict=True))
    sample.add_edges_from(whole.subgraph(names).edges)
    return as_graph(sample)


def _parse_named_diseases(path: Path, names_file: Path | None = None) -> Data:
    """Return all the diseases, with their classes. A shared name gets its id too."""
    if names_file is None:
        pairs, nodes = _read_diseasome(path)
    else:
        pairs, nodes = _read_disease_links(path), _read_disease_names(names_file)
    nodes = nodes.sort_values("id")
    whole = nx.empty_graph(nodes["id"].tolist())
    whole.add_edges_from(pairs)
    if list(whole) != nodes["id"].tolist():
        raise ValueError("there must be one disease for each id among the links, spelled as there")
    graph, names = as_graph(whole), nodes["name"]
    graph.node_names = names.mask(names.duplicated(False), names + " " + nodes["id"]).tolist()
    codes, classes = pd.factorize(nodes["class"], sort=True)
    graph.y, graph.class_names = torch.from_numpy(codes), classes.tolist()
    return graph


def _read_disease_links(path: Path) -> _Pairs:
    graph = read_graph(path, columns=("source", "target"), quiet=True)
    names = list(map(str, graph.node_names))
    return [(names[a], names[b]) for a, b in graph.edge_index.T.tolist()]


def _read_disease_names(path: Path) -> pd.DataFrame:
    with naming(path):
        text = read_text(path)
        if header := re.search(r"(?i)[^\r\n]*\bid\b", text):  # a title may come before it
            lines = io.StringIO(text[header.start() :], newline=None)
            table = pd.read_csv(lines, sep=None, engine="python", dtype=str, na_filter=False)
            table.columns = table.columns.str.strip().str.casefold()
            if all(list(table).count(heading) == 1 for heading in _DISEASE_HEADINGS):
                return table[_DISEASE_HEADINGS].map(str.strip).query("id != ''")
        raise ValueError("it needs the headings id, name and class, once each")


def _read_diseasome(path: Path) -> tuple[_Pairs, pd.DataFrame]:
    """Return the part of Gephi's Diseasome that is not genes. networkx rejects its namespace."""
    graph, diseases = ElementTree.parse(path), {}
    for node in graph.iterfind(".//{*}node"):
        kind, group = (value.attrib["value"] for value in node.iterfind(".//{*}attvalue"))
        if kind == "disease":
            diseases[node.attrib["id"]] = node.attrib["id"], node.attrib["label"], group
    ends = ((link.attrib["source"], link.attrib["target"]) for link in graph.iterfind(".//{*}edge"))
    pairs = [(a, b) for a, b in ends if a in diseases and b in diseases]
    return pairs, pd.DataFrame(diseases.values(), columns=_DISEASE_HEADINGS)


def _network(*files: str, place: str = "edge-lists") -> list[Source]:
    """Return the layouts of a graph that any one of these files holds."""
    return [Source(place, [file], _read_network) for file in files]


def _read_network(links: Path, features: Path | None = None) -> Data:
    """These sets are read whole, just as a user's files are."""
    return read_graph(links, features, quiet=True)


def _parse_ratings(path: Path) -> Data:
    """To rate someone badly is still to have traded."""
    return read_graph(path, keep_nonpositive=True, quiet=True)


def _parse_books(*paths: Path) -> Data:
    rows = pd.concat([pd.read_csv(path, usecols=["Source", "Target", "book"]) for path in paths])
    return read_graph(rows, time="book", quiet=True)


def _parse_emails(*paths: Path) -> Data:
    """The nodes are numbered from 0. Some copies have a line of headings."""
    links, departments = (
        torch.tensor([[*map(int, row)] for row in re.findall(r"(\d+)\s+(\d+)", read_text(path))])
        for path in paths
    )
    y = departments[departments[:, 0].argsort(), 1]
    return Data(edge_index=links.T, y=y, num_nodes=len(y))


_BENCHMARKS = {
    "cora": [_planetoid("Cora")],
    "citeseer": [_planetoid("CiteSeer")],
    "cornell": [Source("cornell/raw", _GEOM_GCN_FILES, _parse_web_pages)],
    "texas": [Source("texas/raw", _GEOM_GCN_FILES, _parse_web_pages)],
    "wisconsin": [Source("wisconsin/raw", _GEOM_GCN_FILES, _parse_web_pages)],
    "actor": [Source("Actor/raw", _GEOM_GCN_FILES, _parse_actors)],
    "cornell-2020": [Source("WebKB-2020/cornell/raw", _GEOM_GCN_FILES, _parse_web_pages)],
}


_FAMILIES = {
    "ppi": [
        Source("PPI", ["ppi.zip"], _parse_ppi_archive),
        Source("PPI/raw", _PPI_FILES, lambda first, *_: _parse_ppi(first.parent)),
    ],
    "firstmm_db": [Source("FIRSTMM_DB/raw", _FIRSTMM_FILES, _parse_firstmm)],
}


_CLASSIFIED = {
    folder.lower(): [
        Source(f"few-shot/{folder}", [folder + suffix, _CLASSES_FILE], _parse_classified)
        for suffix in (".txt", ".txt.gz")
    ]
    for folder in ("ENZYMES", "Letter_high", "Reddit", "TRIANGLES")
}


MOLECULES = {
    "qm9": [Source("QM9", [file], read_smiles) for file in ("qm9.csv", "qm9_smiles.csv.gz")],
    "zinc": [
        Source("ZINC250k-part", [file], read_smiles) for file in ("valid.txt", "valid.txt.gz")
    ],
}


_DISEASES = {
    "drisk": [Source("dRiskKB", ["disease_edges.csv"], _parse_disease_sample)],
    "diseasome": [
        Source("Diseasome", ["disease_edges.csv"], _parse_disease_sample),
        Source("Diseasome", ["diseasome.gexf"], _parse_disease_sample),
    ],
    "diseasome-whole": [
        Source("Diseasome", ["disease_edges.csv", "disease_nodes.csv"], _parse_named_diseases),
        Source("Diseasome", ["diseasome.gexf"], _parse_named_diseases),
    ],
}


_NETWORKS = {
    "ca-grqc": _network("ca-GrQc.txt", "ca-GrQc.txt.gz"),
    "as20graph": _network("as20graph.txt"),
    "asoiaf": _network("asoiaf-all-edges.csv"),
    "polbooks": _network("polbooks.gml"),
    "netscience": _network("netscience.mtx"),
    "basophil": _network("basophil.graphml", "basophil.edgelist"),
    "gowalla": _network("gowalla.txt.gz", place="Gowalla"),
    "squirrel": _network("edges.csv.gz", "edges.csv", place="MUSAE-squirrel"),
    "collegemsg": _network("CollegeMsg.txt.gz", place="CollegeMsg"),
    "bitcoin-otc": [Source("BitcoinOTC", ["soc-sign-bitcoinotc.csv.gz"], _parse_ratings)],
    "asoiaf-books": [
        Source("asoiaf-books", [f"asoiaf-book{book}-edges.csv" for book in "12345"], _parse_books)
    ],
    "chg-miner": _network("ChG-Miner_miner-chem-gene.tsv.gz", place="ChG-Miner"),
    "email-eu-core": [Source("email-Eu-core", _EMAIL_FILES, _parse_emails)],
    "chameleon": [
        Source("MUSAE-chameleon", [f"edges.csv{packed}", f"features.json{packed}"], _read_network)
        for packed in (".gz", "")
    ],
}


# A copy may be in any of a set's layouts. A download has the one with an address.
LAYOUTS = _BENCHMARKS | _FAMILIES | _CLASSIFIED | MOLECULES | _DISEASES | _NETWORKS
