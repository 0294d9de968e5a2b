"""The measuring half of ``make gpu-check``: train every model, and race torch-geometric.

Rows from a GPU go into the package, where the chapter on speed finds them.
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import torch

from cclib.experiments.experiment import DECIMALS, Run
from cclib.experiments.journal import provenance, write_whole
from cclib.experiments.studies.speed import EVERY, ONE, SPEED, measure_run
from cclib.experiments.studies.speed_devices import NODES, clustered_graph
from cclib.training import resolve_device

STORED = Path(__file__).with_name("gpu.csv")
_TRIAL = Path("results/gpu-check-on-cpu.csv")
_RACES = 3


def load_gpu_rows() -> pd.DataFrame | None:
    """Return the rows that a GPU has made, or None if none has."""
    return pd.read_csv(STORED) if STORED.exists() else None


def measure(device: torch.device, nodes: int, epochs: int) -> pd.DataFrame:
    """Return rows as the experiment ``speed`` has them, from data that need no download."""
    # One thread, since the clock for the host's share sees only its own.
    shared: Run = {"dataset": "clustered", "nodes": nodes, "epochs": epochs, "threads": 1}
    runs = [shared | {"condition": ONE, "seed": seed} for seed in range(_RACES)]
    graph, rows = clustered_graph(nodes, 2, 0, words=True), []
    for run in [*runs, shared | {"condition": EVERY, "seed": 0}]:
        print(f"Timing on {device}: {run['condition']}, seed {run['seed']}", file=sys.stderr)
        rows += [run | row | provenance(device) for row in measure_run(run, graph, str(device))]
    return pd.DataFrame(rows).round(DECIMALS)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu tries the command itself")
    parser.add_argument("--nodes", type=int, default=NODES)
    parser.add_argument("--epochs", type=int, default=200)
    options = parser.parse_args(arguments)
    try:
        device = resolve_device(options.device)
    except ValueError as error:
        parser.error(str(error))
    if not find_spec("rdkit"):
        print("RDKit is not installed, so no molecule model is trained.", file=sys.stderr)

    rows = measure(device, options.nodes, options.epochs)
    path = STORED if device.type == "cuda" else _TRIAL
    path.parent.mkdir(exist_ok=True)
    write_whole(path, rows.convert_dtypes().to_csv(index=False, lineterminator="\n"))
    print(SPEED.table(rows).dropna(axis=1, how="all").fillna("–").to_markdown(index=False))
    print(f"Wrote {len(rows)} rows to {path}.")


if __name__ == "__main__":
    main()
