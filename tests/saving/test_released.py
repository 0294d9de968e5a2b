"""Models saved by earlier releases still open, and still give the answers that they gave."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from cclib import GraphEmbedder, LinkPredictor, MetaLinkPredictor, MoleculeGenerator
from cclib.estimators.saving import FORMAT_VERSION, read_folder
from cclib.models import pair_features
from cclib.registry import UNTRAINED, name_of
from tools.save_fixtures import (
    EMBEDDERS,
    OwnDecoder,
    action_answers,
    embedder_answers,
    events,
    families,
    generator_answers,
)

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("version*/*/model.json"))
EMBEDDINGS = [folder for folder in FOLDERS if folder.name.removesuffix("-stretch") in EMBEDDERS]
ACTIONS = [folder for folder in FOLDERS if folder.name == "lie-action"]
GENERATORS = [folder for folder in FOLDERS if folder.name.startswith("molecules-")]


def test_every_format_version_has_its_fixtures():
    versions = {f"version{number}" for number in range(1, FORMAT_VERSION + 1)}
    assert {folder.parent.name for folder in FOLDERS} == versions


def each(folders):
    return pytest.mark.parametrize("folder", folders, ids=lambda p: f"{p.parent.name}-{p.name}")


@each(EMBEDDINGS)
def test_an_embedder_opens_whole_and_answers_as_it_did(folder):
    embedder = GraphEmbedder.load(folder)
    assert (embedder.model, len(embedder.history_)) == (folder.name.removesuffix("-stretch"), 20)
    assert embedder.basis == ("stretch" if "stretch" in folder.name else "corner")
    then = json.loads(folder.with_suffix(".json").read_bytes())
    for name, now in embedder_answers(embedder).items():
        np.testing.assert_allclose(now, then[name], atol=1e-4)


@each(GENERATORS)
def test_a_generator_opens_whole_and_answers_as_it_did(folder):
    generator = MoleculeGenerator.load(folder)
    name = f"molecules-{generator.model}-{generator.basis}".removesuffix("-corner")
    assert (name, len(generator.history_)) == (folder.name, 100)
    assert generator.skipped_.to_dict("index") == {6: {"smiles": "C(C", "reason": "unreadable"}}
    now, then = generator_answers(generator), json.loads(folder.with_suffix(".json").read_bytes())
    assert now.pop("rebuilt") == then["rebuilt"] and None not in generator.sample(
        20, random_state=0
    )
    for name, values in now.items():
        np.testing.assert_allclose(values, then[name], atol=1e-4)


@each(ACTIONS)
def test_a_group_action_opens_whole_and_answers_as_it_did(folder):
    embedder = GraphEmbedder.load(folder)
    assert set(embedder.nodes_) == set(families()) and embedder.frequencies_.any()
    then = json.loads(folder.with_suffix(".json").read_bytes())
    for name, now in action_answers(embedder).items():
        np.testing.assert_allclose(now, then[name], atol=1e-4)


@each(sorted(path.parent for path in Path(__file__).parent.glob("shipped/*/model.json")))
def test_the_weights_that_0_1_shipped_answer_as_they_did(folder, tmp_path):
    MoleculeGenerator.load(folder).save(tmp_path)
    generator = MoleculeGenerator.load(tmp_path)
    then = json.loads(folder.with_suffix(".json").read_bytes())
    np.testing.assert_allclose(generator.transform(then["molecules"]), then["codes"], atol=1e-4)
    assert generator.reconstruct(then["molecules"], shift=[0.5] * 16) == then["shifted"]
    if torch.__version__.startswith(then["torch"]):  # another may draw other numbers
        assert generator.sample(10, random_state=0) == then["samples"]
    with pytest.raises(ValueError, match="no coordinate for a property"):
        generator.edit(["CCO"], rings=1)


@each([folder for folder in FOLDERS if folder not in [*EMBEDDINGS, *ACTIONS, *GENERATORS]])
def test_it_opens_whole_and_answers_as_it_did(folder):
    if folder.name.endswith("-unadapted"):
        learner = MetaLinkPredictor.load(folder)
        assert len(learner.history_) == 20
        model = learner.adapt(families(), steps=0)
    else:
        model = LinkPredictor.load(folder, OwnDecoder if folder.name == "OwnDecoder" else None)
    answers = json.loads(folder.with_suffix(".json").read_bytes())
    assert name_of(model.model) == re.sub(
        "-(featureless|unadapted|bipartite|spectrum|timed|concepts)", "", folder.name
    )
    np.testing.assert_allclose(
        model.decision_function(answers["pairs"]), answers["scores"], atol=1e-4
    )
    # Scores rather than names, since another CPU may round a near tie the other way.
    best = model.decision_function(answers["top"])
    np.testing.assert_allclose(model.top_k(10)["score"], best, atol=1e-4)
    if folder.name.endswith("-bipartite"):
        offered = model.top_k(99)[["source", "target"]].to_numpy().tolist()
        assert len(offered) == 10 * 8 - events().num_edges // 2 - 1 and [0, 6] not in offered
        assert model.kinds_ == ["woman", "event"]
    assert model.n_cuts_ == (4 if "timed" in folder.name else 0)
    if model.model not in UNTRAINED:
        assert model.embeddings_.shape == (len(model.activity_) if model.n_cuts_ else 18, 3)
        assert "meta" in folder.name or (len(model.history_) == 20 and model.module_.state_dict())


@each([folder for folder in FOLDERS if folder.name == "ccvgae-plus"])
def test_a_default_model_without_concepts_keeps_every_array_and_still_explains(folder, tmp_path):
    LinkPredictor.load(folder).save(tmp_path)
    (_, then), (_, now) = read_folder(folder), read_folder(tmp_path)
    assert "module/adjustment" in then
    np.testing.assert_equal({name: now[name] for name in then}, then)
    model, pair = LinkPredictor.load(tmp_path), [("Medici", "Strozzi")]
    reasons = model.explain(pair)
    assert reasons["contribution"].sum() == pytest.approx(model.decision_function(pair)[0])
    assert not reasons["reason"].str.contains("concept").any()
    with pytest.raises(ValueError, match="no concepts"):
        model.concepts()


def test_a_pair_feature_that_changes_its_meaning_is_caught(monkeypatch):
    monkeypatch.setattr(pair_features, "REGION_HOPS", (2, 8, 16))
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        test_it_opens_whole_and_answers_as_it_did(Path(__file__).parent / "version1/ccvgae-plus")
