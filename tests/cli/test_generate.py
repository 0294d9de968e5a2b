from pathlib import Path

import pytest

from cclib import MoleculeGenerator
from cclib.data import split_molecules
from tests.devices import after_each_step
from tests.molecules import FAMILY

TRAIN = "generate mine.csv --column mol --steps 21 --max-atoms 15 --device cpu"


@pytest.fixture
def mine(run, cache):
    rows = enumerate([*FAMILY, "C(C", "C" * 20])
    Path("mine.csv").write_text("id,mol\n" + "".join(f"{i},{text}\n" for i, text in rows))


def test_with_no_arguments_it_samples_from_the_shipped_weights(run):
    result = run("generate --device cpu")
    expected = MoleculeGenerator.pretrained().set_params(device="cpu").sample(10, random_state=0)
    assert result.stdout.split() == ["smiles", *expected]
    assert "trained on 113,727. They are teaching samples" in result.stderr
    for flag in "--model beta-vae", "--seed 1":
        assert run(f"generate --device cpu {flag}").stdout != result.stdout


def test_it_trains_on_a_file_reports_what_it_skipped_and_saves(run, mine):
    result = run("generate mine.csv --column mol --steps 3 --max-atoms 15 --count 4 --save model")
    assert result.exit_code == 0 and len(result.stdout.split()) == 5
    assert "\nSkipped 2 molecules: 1 unreadable ('C(C'); 1 over 15 heavy atoms" in result.stderr
    assert run("generate --load model --count 4").stdout == result.stdout


@pytest.fixture
def interrupted(run, mine, cache, monkeypatch):
    """Press Ctrl-C during the 13th step, and return the checkpoint."""
    monkeypatch.setattr("cclib._checkpoint.SECONDS_APART", 0)
    steps = iter(range(1, 99))

    def stop(weights):
        if next(steps) == 13:
            raise KeyboardInterrupt

    with after_each_step(stop):
        assert run(f"{TRAIN} --save model").exit_code != 0
    (checkpoint,) = (cache / "training").iterdir()
    return checkpoint


@pytest.mark.slow
def test_an_interrupted_training_resumes_and_ends_with_the_same_weights(run, interrupted):
    steps = []
    with after_each_step(lambda weights: steps.append(None)):
        resumed = run(f"{TRAIN} --save model")
    assert "Resuming after step 11 of 21" in resumed.stderr and len(steps) == 10
    assert not interrupted.exists()
    whole = run(f"{TRAIN} --save whole")
    assert "Resuming" not in whole.stderr and whole.stdout == resumed.stdout
    assert len({Path(name, "arrays.safetensors").read_bytes() for name in ("model", "whole")}) == 1


@pytest.mark.slow
def test_another_seed_another_file_or_a_damaged_checkpoint_starts_afresh(run, interrupted):
    assert "Resuming" not in run(f"{TRAIN} --seed 1").stderr
    Path("other.csv").write_text(Path("mine.csv").read_text() + "99,CCCO\n")
    assert "Resuming" not in run(TRAIN.replace("mine", "other")).stderr
    interrupted.write_bytes(interrupted.read_bytes()[:999])
    result = run(TRAIN)
    assert result.exit_code == 0 and "starts again" in result.stderr


def test_a_cache_that_cannot_be_written_does_not_stop_training(run, mine, cache, monkeypatch):
    monkeypatch.setattr("cclib._checkpoint.SECONDS_APART", 0)
    cache.write_text("a file")
    result = run(TRAIN.replace("21", "2"))
    assert result.exit_code == 0 and "cannot be resumed" in result.stderr


def test_a_named_set_is_trained_on_without_its_held_out_parts(run, server):
    server.offer("QM9/qm9.csv", "\n".join(["smiles", *FAMILY]).encode())
    run("generate qm9 --steps 1 --save model")
    assert (
        MoleculeGenerator.load("model").n_molecules_ == len(split_molecules(FAMILY)["train"]) < 70
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("generate missing.smi", "missing.smi: No such file"),
        ("generate links.csv", "no column holds SMILES"),
        ("generate mine.csv --save links.csv", "Cannot save"),
        ("generate mine.csv --count 0", "--count"),
        ("generate mine.csv --count 2000000", "at most 1,000,000"),
        ("generate mine.csv --load model", "--load cannot be used"),
        ("generate mine.csv --model vgae", "lie-vae"),
        ("generate --steps 5", "--steps cannot be used"),
        ("generate --load model --model beta-vae", "--model cannot be used"),
        ("generate --load model", "no such folder"),
        ("generate qm9 --column smiles", "--column cannot be used"),
        ("evaluate qm9", "Run: cclib generate qm9"),
    ],
)
def test_bad_input_ends_in_one_line_before_any_training(run, mine, monkeypatch, line, message):
    monkeypatch.setattr(MoleculeGenerator, "fit", lambda *_: pytest.fail("It began to train."))
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr.split("Error: ")[1].splitlines()[0]
