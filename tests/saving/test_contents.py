import itertools
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from cclib import LinkPredictor, split_edges
from cclib.estimators.saving import read_folder, write_folder
from cclib.registry import LINK_MODELS

PAIRS = list(itertools.combinations(range(35), 2))
NAMES = st.recursive(
    st.text() | st.integers(), lambda parts: st.lists(parts).map(tuple), max_leaves=3
)


def quick(model="ccvgae", **settings):
    return LinkPredictor(model, **{"epochs": 3, "random_state": 0, "device": "cpu"} | settings)


def reloaded(model, folder):
    model.save(folder)
    return LinkPredictor.load(folder)


def rewrite(folder, change):
    description, arrays = read_folder(folder)
    del description["arrays_sha256"]
    change(description)
    write_folder(folder, description, arrays)


@pytest.mark.slow
@pytest.mark.parametrize("name", LINK_MODELS)
@pytest.mark.parametrize("features", [True, False])
def test_every_model_comes_back_whole(club, tmp_path, name, features):
    if not features:
        club.x = torch.zeros(35, 2) if name == "feature-cosine" else None
    split = split_edges(club, random_state=0)
    model = quick(name, epochs=12, latent_dim=5).fit(split.train, validation=split.validation)
    model.note_ = "Zoë's"
    state = torch.get_rng_state()
    loaded = reloaded(reloaded(model, tmp_path), tmp_path)
    assert torch.equal(torch.get_rng_state(), state)
    assert vars(loaded).keys() == vars(model).keys() and loaded.get_params() == model.get_params()
    assert loaded.evaluate(split.test) == model.evaluate(split.test)
    pd.testing.assert_frame_equal(loaded.top_k(), model.top_k(), check_exact=True)
    for key in [key for key in vars(model) if key.endswith("_") and key != "scorer_"]:
        ours, theirs = getattr(loaded, key), getattr(model, key)
        if key == "module_":
            torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
            assert not ours.training
        elif key == "history_":
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


SCRIPT = """
import itertools, sys, cclib
pairs = list(itertools.combinations(range(35), 2))
for folder in sys.argv[1:]:
    print(cclib.LinkPredictor.load(folder).decision_function(pairs).tolist())
"""


@pytest.mark.slow
def test_a_new_process_gives_the_same_scores_to_the_last_bit(club, tmp_path):
    expected = []
    for name in LINK_MODELS:
        model = quick(name).fit(club)
        model.save(tmp_path / name)
        expected.append(model.decision_function(PAIRS).tolist())
    command = [sys.executable, "-c", SCRIPT, *(tmp_path / name for name in LINK_MODELS)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert list(map(json.loads, done.stdout.splitlines())) == expected and not done.stderr


@settings(max_examples=20)
@given(st.lists(NAMES, min_size=2, max_size=5, unique=True))
def test_names_come_back_with_their_types(tmp_path_factory, names):
    loaded = reloaded(quick("degree").fit(nx.path_graph(names)), tmp_path_factory.mktemp("model"))
    assert repr(loaded.node_names_) == repr(names)


def test_numpy_names_come_back_as_pythons(tmp_path):
    graph = nx.Graph([(np.int64(4), np.str_("a"))])
    assert repr(reloaded(quick("degree").fit(graph), tmp_path).node_names_) == "[4, 'a']"


@pytest.mark.parametrize("name", [1.5, True, frozenset([1]), ("a", None), b"a"])
def test_other_names_are_refused_before_anything_is_written(tmp_path, name):
    with pytest.raises(ValueError, match="Cannot save the node name"):
        quick("degree").fit(nx.Graph([("a", name)])).save(tmp_path / "new/model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_settings_that_json_lacks_are_made_plain(club, tmp_path, make):
    settings = {"epochs": np.int64(2), "alpha": np.float32(0.5), "device": torch.device("cpu")}
    loaded = reloaded(quick(random_state=make(0), **settings).fit(club), tmp_path)
    assert loaded.get_params() == quick(epochs=2, alpha=0.5, random_state=None).get_params()


def test_the_settings_saved_are_those_of_the_fit(club, tmp_path):
    model = quick().fit(club).set_params(model="dgae", latent_dim=2)
    assert reloaded(model, tmp_path).get_params() == quick().get_params()


def test_a_model_from_a_gpu_and_an_earlier_release_loads(club, tmp_path):
    model = quick().fit(club)
    model.save(tmp_path)
    rewrite(tmp_path, lambda saved: saved.update(settings={"model": "ccvgae", "device": "cuda:7"}))
    loaded = LinkPredictor.load(tmp_path)
    assert loaded.get_params() == LinkPredictor("ccvgae", device="auto").get_params()
    assert np.array_equal(loaded.decision_function(PAIRS), model.decision_function(PAIRS))


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved["settings"].update(model="ccvgae-3"),
        lambda saved: saved["settings"].update(unheard_of=1),
        lambda saved: saved["settings"].update(latent_dim=3),
        lambda saved: saved.update(scorer="oracle"),
    ],
)
def test_contents_that_this_release_does_not_know_get_one_line(club, tmp_path, change):
    quick().fit(club).save(tmp_path)
    rewrite(tmp_path, change)
    with pytest.raises(ValueError, match=r"\ACannot load .* newer release .*\Z"):
        LinkPredictor.load(tmp_path)


def test_only_a_fitted_model_is_saved(tmp_path):
    with pytest.raises(NotFittedError):
        quick().save(tmp_path)
