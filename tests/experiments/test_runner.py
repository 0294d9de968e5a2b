import shutil
import subprocess
import sys

import pandas as pd
import pytest
import torch

from cclib import load_results
from cclib.data import DatasetUnavailableError, scm_graph
from cclib.experiments import RunsFailedError, journal, reproduce, runner, stored_or_rerun
from cclib.experiments.studies import EXPERIMENTS
from cclib.experiments.workers import LocalWorkers
from tests.experiments.reruns import rerun

SEEDS = list(range(6))


def full(out, **options):
    return reproduce("toy", budget="full", out=out, **options)["toy"]


def test_rows_come_back_in_order_with_their_provenance_and_are_written(toy, tmp_path):
    rows = full(tmp_path / "my results")
    assert rows["auc"].tolist() == [round(seed / 7, 6) for seed in SEEDS]
    assert rows["versions"].str.contains(torch.__version__.split("+")[0], regex=False).all()
    assert list(rows)[-3:] == ["data_checksum", "device", "versions"]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "my results/toy.csv"), rows)


def test_the_quick_budget_is_a_part_that_the_full_one_does_not_repeat(toy, tmp_path):
    quick = reproduce("toy", out=tmp_path)["toy"]
    pd.testing.assert_frame_equal(full(tmp_path).head(2), quick)
    assert toy.started() == SEEDS


def test_a_failed_run_is_reported_and_alone_is_tried_again(toy, tmp_path):
    (toy.folder / "fail-2").touch()
    with pytest.raises(RunsFailedError, match="toy, seed 2:\n  ArithmeticError: planted") as error:
        full(tmp_path)
    assert error.value.results["toy"]["seed"].tolist() == [0, 1, 3, 4, 5]
    assert len(pd.read_csv(tmp_path / "toy.csv")) == 5
    (toy.folder / "fail-2").unlink()
    assert full(tmp_path)["seed"].tolist() == SEEDS and toy.started() == sorted([*SEEDS, 2])


@pytest.mark.slow
def test_a_killed_run_resumes_and_loses_nothing(toy, tmp_path, root):
    script = (
        "import sys; from cclib.experiments import studies, reproduce;"
        "from tests.experiments.toy import Toy; studies.EXPERIMENTS['toy'] = Toy(sys.argv[1]);"
        "reproduce('toy', budget='full', out=sys.argv[2])"
    )
    (toy.folder / "die-3").touch()
    killed = subprocess.run([sys.executable, "-c", script, toy.folder, tmp_path], cwd=root)
    assert killed.returncode == -9 and not (tmp_path / "toy.csv").exists()
    (toy.folder / "die-3").unlink()
    assert full(tmp_path)["seed"].tolist() == SEEDS and toy.started() == sorted([*SEEDS, 3])


@pytest.mark.slow
def test_rows_do_not_depend_on_the_jobs_or_the_callers_threads():
    few = (
        "untuned",
        "dataset == 'cora' and seed == 0 and model in ('vgae', 'ccvgae')",
        {"epochs": 40},
    )
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        alone = rerun(*few)
        assert torch.get_num_threads() == 2 and len(alone) == 2
    finally:
        torch.set_num_threads(threads)
    pd.testing.assert_frame_equal(rerun(*few, jobs=2), alone, check_exact=True)


@pytest.mark.slow
def test_a_killed_worker_is_reported_and_finished_rows_are_kept(toy, tmp_path):
    (toy.folder / "die-5").touch()
    with pytest.raises(RunsFailedError, match="A worker was killed") as error:
        full(tmp_path, jobs=2)
    kept = set(error.value.results["toy"]["seed"])
    assert len(kept) >= 4 and 5 not in kept


def test_a_half_written_row_is_made_again_and_never_read(toy, tmp_path):
    whole = full(tmp_path)
    cut, empty, *_ = (tmp_path / "runs/toy").iterdir()
    cut.write_bytes(cut.read_bytes()[:-3])
    empty.write_bytes(b"")
    pd.testing.assert_frame_equal(full(tmp_path), whole)
    assert len(toy.started()) == 8


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    journal.write_whole(tmp_path / "rows.csv", "old")
    with pytest.raises(UnicodeEncodeError):
        journal.write_whole(tmp_path / "rows.csv", "new \ud800")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("change", ["code", "data"])
def test_rows_from_other_code_or_data_are_not_reused(toy, tmp_path, monkeypatch, change):
    full(tmp_path)
    if change == "code":
        monkeypatch.setattr(journal, "source_digest", lambda: "edited")
    else:
        monkeypatch.setattr(runner, "load_as_stored", lambda _: scm_graph(random_state=1))
    full(tmp_path)
    assert toy.started() == sorted(SEEDS * 2)


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        ("plots/results.py", False),
        ("cli/__init__.py", False),
        ("models/ccvgae.py", True),
        ("experiments/studies/benchmarks.py", True),
    ],
)
def test_an_edit_counts_as_other_code_only_if_it_could_change_a_row(root, tmp_path, edited, counts):
    skipped = shutil.ignore_patterns("__pycache__", "weights", "*.csv")
    copy = shutil.copytree(root / "cclib", tmp_path / "cclib", ignore=skipped)
    (copy / edited).write_bytes((copy / edited).read_bytes() + b"# edited\n")
    assert (journal.source_digest(copy) != journal.source_digest(root / "cclib")) == counts


def test_missing_data_is_reported_once_and_costs_only_its_own_runs(monkeypatch):
    def load(name):
        if name == "cora":
            raise DatasetUnavailableError("put the files here")
        return scm_graph(random_state=0)

    monkeypatch.setattr(runner, "load_as_stored", load)
    with pytest.raises(RunsFailedError) as error:
        reproduce("table1", "untuned")
    assert str(error.value).count("put the files here") == 1
    assert error.value.results["table1"]["dataset"].tolist() == ["texas", "synthetic"]


def test_the_bar_counts_the_rows_already_there(toy, tmp_path, capsys):
    reproduce("toy", out=tmp_path)
    assert capsys.readouterr() == ("", "")
    full(tmp_path, progress=True)
    shown = capsys.readouterr()
    assert "toy:" in shown.err and "2/6" in shown.err and not shown.out


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ((), {}, "Name an experiment"),
        (("toy", "table9"), {}, "Unknown experiment 'table9'. Choose from: all, table1"),
        (("toy",), {"budget": "huge"}, "Unknown budget"),
        (("toy",), {"jobs": 0}, "jobs must be"),
        (("toy",), {"device": "tpu"}, "'tpu' is not available"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(toy, tmp_path, names, options, message):
    with pytest.raises(ValueError, match=message):
        reproduce(*names, out=tmp_path / "out", **options)
    assert not toy.started() and not (tmp_path / "out").exists()


def test_timed_runs_go_out_one_at_a_time(toy, monkeypatch):
    sizes, carry_out = [], LocalWorkers.carry_out

    def counted(self, function, tasks):
        sizes.append(len(tasks))
        return carry_out(self, function, tasks)

    monkeypatch.setattr(LocalWorkers, "carry_out", counted)
    toy.runs_alone = EXPERIMENTS["speed"].runs_alone
    assert len(full(None)) == 6 and sizes == [1] * 6


def test_every_run_is_dealt_once_and_a_task_holds_one_kind_of_model_on_one_small_graph():
    plan = EXPERIMENTS["search"].plan(load_results)
    tasks = EXPERIMENTS["search"].tasks(plan)
    assert sorted(position for task in tasks for position in task) == list(range(len(plan)))
    shared = [{(plan[i]["dataset"], plan[i]["model"]) for i in t} for t in tasks if len(t) > 1]
    assert {len(task) for task in tasks} == {1, 20} and {len(kinds) for kinds in shared} == {1}
    small = "cornell", "texas", "wisconsin", "diseasome"
    assert set.union(*shared) == {(graph, m) for graph in small for m in ("vgae", "ccvgae")}


@pytest.mark.parametrize("name", ["search", "table2", "untuned"])
def test_runs_that_train_together_give_the_rows_that_they_give_alone(dataset, name):
    experiment, texas = EXPERIMENTS[name], dataset("texas")
    plan = experiment.plan(load_results)
    runs = [run for run in plan if experiment.batch_key(run) == ("texas", "ccvgae")]
    runs = [run | {"epochs": 15} for run in runs[::11][:4]]
    alone = pd.DataFrame(experiment.execute(run, texas, "cpu") for run in runs)
    together = pd.DataFrame(experiment.execute_together(runs, texas, "cpu"))
    pd.testing.assert_frame_equal(together, alone, atol=2e-6)


def test_runs_with_equal_batch_keys_go_out_together(toy):
    toy.batch_key = lambda run: run["seed"] % 2
    toy.execute_together = lambda runs, *_: [{"auc": len(runs)} for _ in runs]
    assert full(None)["auc"].tolist() == [3] * 6 and not toy.started()


def test_a_run_that_fails_in_a_batch_costs_no_other(toy):
    toy.batch_key, toy.execute_together = lambda run: "all", lambda *_: 1 / 0
    (toy.folder / "fail-0").touch()
    with pytest.raises(RunsFailedError, match="seed 0:\n  ArithmeticError: planted") as error:
        full(None)
    assert error.value.results["toy"]["seed"].tolist() == SEEDS[1:]


def test_without_the_switch_the_rows_are_the_stored_ones(capsys):
    pd.testing.assert_frame_equal(
        stored_or_rerun("table1", rerun=False)["table1"], load_results("table1")
    )
    assert "stored rows of 7 runs" in capsys.readouterr().out


def test_a_run_with_several_rows_counts_once(capsys):
    rows = stored_or_rerun("group_actions", rerun=False)["group_actions"]
    assert f"stored rows of {len(rows) // rows['turn'].nunique()} runs" in capsys.readouterr().out


@pytest.fixture
def rerun_without(monkeypatch, tmp_path):
    def remake(missing):
        def load(name):
            if name == missing:
                raise DatasetUnavailableError("how to get it")
            return scm_graph(20, random_state=0)

        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(runner, "load_as_stored", load)
        return stored_or_rerun("table1", rerun=True, jobs=1)["table1"].set_index("dataset")

    return remake


def test_a_rerun_never_mixes_in_stored_rows(rerun_without):
    assert rerun_without(None)["nodes"].tolist() == [20] * 7
    with pytest.raises(RunsFailedError, match="table1, diseasome"):
        rerun_without("diseasome")
