"""`make gpu-check`, as far as a CPU can take it."""

import os
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest
import torch

from cclib.experiments import gpu_check
from cclib.experiments.studies import speed, speed_devices
from cclib.registry import LINK_MODELS, META_MODELS, MOLECULE_MODELS, WHOLE_MODELS


@pytest.mark.slow
def test_it_trains_every_model_and_races_with_no_data_and_keeps_a_cpus_rows_out_of_the_book(
    server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gpu_check, "STORED", tmp_path / "gpu.csv")
    gpu_check.main(["--device", "cpu", "--nodes", "180", "--epochs", "2"])
    assert gpu_check.load_gpu_rows() is None
    rows = pd.read_csv(tmp_path / "results/gpu-check-on-cpu.csv")
    every = rows[rows["condition"] == speed.EVERY]
    names = [*LINK_MODELS, *META_MODELS, *WHOLE_MODELS, *MOLECULE_MODELS, "concept-discovery"]
    assert every["model"].tolist() == names and every["host_share"].between(0, 1).all()
    assert len(speed.ratios(rows, "pyg-example", "vgae")) == 1 and set(rows["device"]) == {"cpu"}


def test_a_gpus_rows_go_where_the_chapter_looks(tmp_path, monkeypatch):
    rows = pd.DataFrame({"condition": speed.EVERY, "dataset": "clustered", "threads": 1}, [0])
    rows = rows.assign(task="links", model="vgae", seconds=1.5, host_share=0.25)
    monkeypatch.setattr(gpu_check, "STORED", tmp_path / "gpu.csv")
    monkeypatch.setattr(gpu_check, "resolve_device", torch.device)
    monkeypatch.setattr(gpu_check, "measure", lambda *_: rows)
    gpu_check.main([])
    pd.testing.assert_frame_equal(gpu_check.load_gpu_rows(), rows)


def test_without_a_gpu_it_says_so_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(gpu_check, "STORED", tmp_path / "gpu.csv")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="2"):
        gpu_check.main([])
    assert "'cuda' is not available" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_the_hosts_share_is_the_time_outside_torch(monkeypatch):
    now = [0]

    def wait(seconds):
        now[0] += seconds

    def work(_):
        wait(1)
        torch.zeros(1).apply_(lambda value: wait(3) or value)

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(speed_devices, "_workloads", lambda *_: [("task", "model", work)])
    (row,) = speed_devices.every_model({"epochs": 1}, None, "cpu")
    assert (row["seconds"], row["host_share"]) == (4, 0.25)


def test_the_target_installs_nothing_and_its_notebook_twin_calls_it(root):
    alone = os.environ | {"MAKEFLAGS": "", "MAKELEVEL": ""}  # the tests may be running under make
    command = ["make", "-nBs", "gpu-check", f"GPU_PYTHON={sys.executable}"]
    steps = subprocess.check_output(command, cwd=root, env=alone, text=True)
    assert [line.split()[2] for line in steps.splitlines()] == [gpu_check.__name__, "pytest"]
    notebook = nbformat.read(root / "tools/gpu_check.ipynb", as_version=4)
    assert notebook.metadata["accelerator"] == "GPU"
    assert any("!make gpu-check" in cell.source for cell in notebook.cells)
