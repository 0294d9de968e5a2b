"""Each command as a record of its options, which Typer turns into flags and help."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import cclib
from cclib._formats import FORMATS
from cclib.registry import LINK_MODELS, MOLECULE_MODELS

DEFAULT_TOP = 10

# Every experiment has stored rows, and listing those loads none of its code.
_EXPERIMENTS = sorted(
    path.stem for path in Path(cclib.__file__).parent.glob("experiments/results/*.csv")
)
_LINK_MODELS, _MOLECULE_MODELS = (
    f"{next(iter(table))} by default. Any of: {', '.join(table)}."
    for table in (LINK_MODELS, MOLECULE_MODELS)
)

_EDGES = "A table of links or a graph file; - for standard input."
_Features = Annotated[
    Path | None, Option(metavar="FILE", help="A table with a row a node, or MUSAE's JSON.")
]
_Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of the files, such as utf-8 or cp1251.")
]
_Device = Annotated[
    str | None, Option(metavar="D", help="auto (the default), cpu, cuda, cuda:1 and so on.")
]
_Save = Annotated[Path | None, Option(metavar="DIR", help="Save the model here.")]


@dataclass(kw_only=True)  # which puts these last in help
class _ReadsGraph:
    """The options that describe a graph's files."""

    separator: Annotated[
        str | None, Option(metavar="MARK", help="Between cells: such as ; or ::, tab or space.")
    ] = None
    header: Annotated[bool | None, Option(help="Whether the first row holds headings.")] = None
    columns: Annotated[
        str | None, Option(metavar="A,B", help="The columns of links, by heading or from 1.")
    ] = None
    bipartite: Annotated[bool | None, Option(help="Whether links join two kinds of node.")] = None
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="When each link was made, if that is not plain.")
    ] = None
    no_time: Annotated[
        bool, Option("--no-time", help="Ignore times: predict missing links, not the next ones.")
    ] = False
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 03/04/2021.")
    ] = None
    keep_nonpositive: Annotated[
        bool, Option("--keep-nonpositive", help="Take a zero or negative weight as a link too.")
    ] = False
    format: Annotated[str | None, Option(metavar="NAME", help=f"Any of: {', '.join(FORMATS)}.")] = (
        None
    )
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook that holds the links.")
    ] = None
    encoding: _Encoding = None
    name_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of features that names the nodes.")
    ] = None
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of features that holds categories. Repeatable."),
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The features' decimal mark: . or ,")
    ] = None

    def reading(self) -> dict[str, Any]:
        """Return just these options, which are named as `cclib.read_graph` names them."""
        options = {field.name: getattr(self, field.name) for field in fields(_ReadsGraph)}
        if options.pop("no_time"):
            if self.time is not None:
                raise ValueError("Give either --time or --no-time, not both.")
            options["time"] = False
        return options


@dataclass
class Predict(_ReadsGraph):
    """Name a graph's likeliest new links, and say how far to trust them."""

    edges: Annotated[Path | None, Argument(metavar="EDGES", help=_EDGES)] = None
    features: _Features = None
    top: Annotated[
        int | None, Option(metavar="K", help=f"How many links; {DEFAULT_TOP} by default.")
    ] = None
    node: Annotated[str | None, Option(metavar="NAME", help="Predict this node's links only.")] = (
        None
    )
    each: Annotated[
        bool, Option("--each", help="The top K for every node, or every one of the first kind.")
    ] = False
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="Score these pairs, in their order.")
    ] = None
    pairs_columns: Annotated[
        str | None, Option(metavar="A,B", help="The columns of names in --pairs.")
    ] = None
    explain: Annotated[
        bool, Option("--explain", help="Give reasons for each link, which add up to its score.")
    ] = False
    exact: Annotated[bool, Option("--exact", help="Score all pairs, however large the graph.")] = (
        False
    )
    model: Annotated[str | None, Option(metavar="NAME", help=_LINK_MODELS)] = None
    seed: Annotated[int | None, Option(metavar="N", help="0 by default.")] = None
    save: _Save = None
    load: Annotated[
        Path | None, Option(metavar="DIR", help="Use a saved model, in place of EDGES.")
    ] = None
    device: _Device = None


@dataclass
class Concepts(_ReadsGraph):
    """List the groups that a graph's links fall into, with their typical nodes and features."""

    edges: Annotated[Path, Argument(metavar="EDGES", help=_EDGES)]
    features: _Features = None
    count: Annotated[
        int | None, Option(metavar="K", help="How many; by default, held-out links choose.")
    ] = None
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a page to explore them, offline.")
    ] = None
    seed: Annotated[int, Option(metavar="N", help="For training, and for holding links out.")] = 0
    device: _Device = None


@dataclass
class Evaluate(_ReadsGraph):
    """Score models on held-out links, beside the untrained heuristics."""

    source: Annotated[
        str, Argument(metavar="EDGES|DATASET", help="A file of links, or a name like cora.")
    ]
    features: _Features = None
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"Repeatable; {_LINK_MODELS}")
    ] = None
    seeds: Annotated[
        int | None,
        Option(
            metavar="N", help="How many splits; by default 20, or 5 by time or from 2,000 links."
        ),
    ] = None
    top: Annotated[
        int | None,
        Option(metavar="K", help="Count hits in the top K; by default 10 to 100, by size."),
    ] = None
    device: _Device = None


@dataclass
class Generate:
    """Sample molecules as SMILES. With nothing to train on, use a model trained on QM9.

    If training is interrupted, repeat the command to resume it.
    """

    source: Annotated[
        str | None, Argument(metavar="SMILES|DATASET", help="A file to train on, or qm9 or zinc.")
    ] = None
    count: Annotated[int, Option(metavar="N", help="How many molecules.")] = 10
    model: Annotated[str | None, Option(metavar="NAME", help=_MOLECULE_MODELS)] = None
    seed: Annotated[int, Option(metavar="N", help="For training and for sampling.")] = 0
    steps: Annotated[
        int | None, Option(metavar="N", help="Of training; by default as in MoleculeGenerator.")
    ] = None
    max_atoms: Annotated[
        int | None,
        Option(metavar="N", help="Skip larger molecules; by default as in MoleculeGenerator."),
    ] = None
    column: Annotated[
        str | None, Option(metavar="HEADING", help="The column that holds the SMILES.")
    ] = None
    encoding: _Encoding = None
    save: _Save = None
    load: Annotated[Path | None, Option(metavar="DIR", help="Use a saved model.")] = None
    device: _Device = None


@dataclass
class Reproduce:
    """Rerun experiments, and write their rows, tables and figures. Repeat it to resume."""

    names: Annotated[
        list[str], Argument(metavar="NAME...", help=f"all, or: {', '.join(_EXPERIMENTS)}.")
    ]
    budget: Annotated[
        str, Option(metavar="quick|full", help="A few of the book's runs, or all of them.")
    ] = "quick"
    jobs: Annotated[int, Option(help="Runs at a time. Rows do not depend on it.")] = 1
    device: Annotated[str, Option(help="auto, cpu, cuda, cuda:1 and so on.")] = "auto"
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where files go; results/BUDGET if not given.")
    ] = None
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers, not in --jobs."),
    ] = None
