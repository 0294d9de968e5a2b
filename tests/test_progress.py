import sys

import pytest
from jupyter_client.manager import run_kernel

from cclib import LinkPredictor, _progress


@pytest.mark.parametrize(
    ("progress", "is_terminal", "shown"),
    [(None, False, False), (None, True, True), (True, False, True), (False, True, False)],
)
def test_the_bar_is_for_terminals_unless_told(
    club, capsys, monkeypatch, progress, is_terminal, shown
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    LinkPredictor(epochs=2, progress=progress).fit(club)
    out, err = capsys.readouterr()
    assert out == "" and ("training" in err if shown else err == "")


@pytest.mark.parametrize(("progress", "count"), [(None, 3), (False, 0)])
def test_long_training_writes_whole_lines_to_a_log(club, capsys, monkeypatch, progress, count):
    monkeypatch.setattr(_progress, "SECONDS_A_LINE", 1e-9)
    LinkPredictor(epochs=3, progress=progress).fit(club)
    err = capsys.readouterr().err
    starts = [line.partition(" after ")[0] for line in err.split("\n")[:-1]]
    assert starts == [f"training: {done + 1} of 3" for done in range(count)] and "\r" not in err


@pytest.mark.slow
def test_a_real_kernel_shows_the_bar_to_a_person_and_not_to_a_batch_run():
    code = "import cclib; cclib.LinkPredictor(epochs=2).fit(cclib.load_dataset('synthetic'))"
    with run_kernel() as kernel:
        for person in False, True:
            messages = []
            reply = kernel.execute_interactive(
                code, allow_stdin=person, output_hook=messages.append, timeout=300
            )
            assert reply["content"]["status"] == "ok"
            assert any("training" in m["content"].get("text", "") for m in messages) == person
