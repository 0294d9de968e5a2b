"""Each chapter's asserts hold under random numbers other than those of its stored outputs."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.pages import CHAPTERS

pytestmark = pytest.mark.release
STREAMS = [1, 2, 3]


def under(stream):
    paths = [str(Path(__file__).with_name("other_draws")), os.environ.get("PYTHONPATH", "")]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "CCLIB_STREAM": str(stream),
        "OMP_NUM_THREADS": "1",
    }


def test_each_stream_changes_a_seeded_fit():
    program = """
import cclib
print(cclib.LinkPredictor("vgae", random_state=0).fit(cclib.load_dataset("synthetic")).top_k())
"""
    environments = [os.environ, *map(under, STREAMS)]
    tops = {subprocess.check_output([sys.executable, "-c", program], env=e) for e in environments}
    assert len(tops) == len(environments)


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)
@pytest.mark.parametrize("stream", STREAMS)
def test_a_chapter_runs_to_its_end(chapter, stream, tmp_path):
    notebook = nbformat.read(chapter, as_version=4)
    folder = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, allow_errors=True, resources=folder).execute(env=under(stream))
    errors = [
        "\n".join(output.traceback)
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.output_type == "error"
    ]
    assert not errors, "\n\n".join(errors)
