import functools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from rdkit import Chem
from sklearn.exceptions import NotFittedError

from cclib import GraphEmbedder, MoleculeGenerator
from cclib.data.io import limits
from cclib.metrics import molecule_properties, sample_scores
from cclib.registry import MOLECULE_MODELS
from tests.molecules import FAMILY

SMALL = {"coordinates": 4, "hidden_dim": 24, "random_state": 0, "device": "cpu"}
NAMES = list(map(Chem.CanonSmiles, FAMILY))
STEPS = 120
each_model = pytest.mark.parametrize("model", MOLECULE_MODELS)


@functools.cache
def fitted(model, steps):
    settings = {"steps": steps, "learning_rate": 0.02, "beta": 0.1, "batch_size": 40}
    return MoleculeGenerator(model, **SMALL, **settings).fit(FAMILY)


@pytest.mark.slow
@each_model
def test_it_learns_to_make_its_training_set_and_to_rebuild_it(model):
    before, after = (
        sample_scores(fitted(model, steps).sample(300, masks=False, random_state=0), FAMILY)
        for steps in (0, STEPS)
    )
    assert before["valid"] < 0.4 and after["valid"] > 0.7 and after["valid"] - after["novel"] > 0.4
    assert (
        np.array(NAMES) == fitted(model, STEPS).reconstruct(FAMILY)
    ).mean() > 0.2  # 1/75 by chance


@each_model
def test_with_masks_even_an_untrained_model_makes_only_valid_molecules(model):
    assert sample_scores(fitted(model, 0).sample(200, random_state=0))["valid"] == 1


@pytest.mark.slow
@each_model
def test_it_comes_back_from_a_folder_whole(model, tmp_path):
    generator = fitted(model, STEPS)
    generator.save(tmp_path / "model")
    loaded = MoleculeGenerator.load(tmp_path / "model")
    assert loaded.get_params() == generator.get_params() and loaded.n_molecules_ == len(FAMILY)
    assert loaded.sample(50, random_state=1) == generator.sample(50, random_state=1)
    np.testing.assert_array_equal(loaded.transform(FAMILY), generator.transform(FAMILY))
    pd.testing.assert_frame_equal(loaded.history_, generator.history_)
    with pytest.raises(ValueError, match=r"it makes molecules.*MoleculeGenerator.load"):
        GraphEmbedder.load(tmp_path / "model")


def test_a_seed_fixes_training_and_samples_and_no_global_state_is_touched():
    state = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (MoleculeGenerator(**SMALL, steps=3).fit(iter(FAMILY)) for _ in range(2))
    assert first.sample(20, random_state=5) == second.sample(20, random_state=5)
    assert first.sample(20, random_state=5) != first.sample(20, random_state=6)
    assert torch.equal(state[0], torch.get_rng_state())
    assert (state[1] == np.random.get_state()[1]).all()  # noqa: NPY002


@pytest.mark.slow
def test_a_code_depends_on_neither_spelling_nor_batch_mates():
    generator = fitted("lie-vae", STEPS)
    together = generator.transform(["C1CC1CO", "C=CCCF", "OCC1CC1"])
    np.testing.assert_allclose(
        together[[0, 2]], generator.transform(["[H]OCC1CC1"])[[0, 0]], atol=1e-5
    )
    assert np.abs(together[0] - together[1]).max() > 0.1


@pytest.mark.slow
@each_model
def test_steering_starts_from_the_reconstruction_and_moves_away(model):
    generator, start = fitted(model, STEPS), FAMILY[20]
    coordinate, code = int(generator.code_std_.argmax()), generator.transform([start])[0]
    (rebuilt,) = generator.reconstruct([start])
    assert generator.traverse(start, coordinate, [code[coordinate]]) == [rebuilt]
    assert generator.vary(start, 3, spread=0) == [rebuilt] * 3
    shifts = np.outer(np.arange(-3, 4) - code[coordinate], np.eye(4)[coordinate])
    walk = generator.traverse(start, coordinate)
    assert walk == generator.reconstruct([start] * 7, shift=shifts) and len(set(walk)) > 1
    assert len(set(generator.vary(start, 40, spread=1, random_state=0))) > 3


def test_unusable_molecules_are_counted_reported_saved_and_change_nothing(tmp_path):
    messy = ["C(C", *FAMILY, "CC.O", "C" * 41, float("nan")]
    report = r"Skipped 4 molecules: 2 unreadable \('C\(C' and 1 more\); 1 in several.*1 over 40"
    with pytest.warns(UserWarning, match=report) as caught:
        generator = MoleculeGenerator(**SMALL, steps=3).fit(pd.Series(messy))
    assert [warning.filename for warning in caught] == [__file__]
    clean = MoleculeGenerator(**SMALL, steps=3).fit(FAMILY)
    pd.testing.assert_frame_equal(generator.history_, clean.history_)
    generator.save(tmp_path / "model")
    skipped = MoleculeGenerator.load(tmp_path / "model").skipped_
    assert skipped["reason"].equals(generator.skipped_["reason"])
    assert list(skipped.index) == [0, 76, 77, 78]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.transform(["CCS"]), "cannot encode 'CCS': it never met S"),
        (lambda g: g.transform(["C[NH3+]"]), r"never met N with charge \+1"),
        (lambda g: g.transform(["C" * 12]), "over 11 heavy atoms"),
        (lambda g: g.reconstruct(["C(C"]), "unreadable"),
        (lambda g: g.reconstruct([]), "at least one"),
        (lambda g: g.reconstruct(["CC"], shift=[1, 2]), "4 to a molecule"),
        (lambda g: g.traverse("CC", 4), "below 4"),
        (lambda g: g.traverse("CC", 0, [np.nan]), "finite"),
        (lambda g: g.traverse("CC", 0, [1e39]), "too far"),
        (lambda g: g.vary("CC", 2, spread=-1), "spread"),
        (lambda g: g.sample(0), "count"),
        (lambda g: g.sample(10**7), "limited to 1,000,000"),
        (lambda g: MoleculeGenerator().fit(["CC", "?"]), "two usable.*1 unreadable"),
        (lambda g: MoleculeGenerator("vgae").fit(FAMILY), "lie-vae"),
        (lambda g: MoleculeGenerator(max_atoms=101).fit(FAMILY), "limited to 100"),
        (lambda g: MoleculeGenerator().fit(["C"] * (limits.MAX_MOLECULES + 1)), "The limit is"),
        (lambda g: MoleculeGenerator.pretrained("../experiments"), "beta-vae"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(fitted("lie-vae", 0))


def test_a_path_or_an_unfitted_model_is_explained():
    with pytest.raises(TypeError, match="read_smiles"):
        MoleculeGenerator().fit("molecules.csv")
    with pytest.raises(NotFittedError):
        MoleculeGenerator().sample(1)


@pytest.mark.slow
def test_without_rdkit_the_package_imports_and_the_command_says_what_to_install():
    program = (
        "import sys; sys.modules['rdkit'] = None; from cclib.cli import app; app(['generate'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("Error: Molecules need RDKit. Install it with: pip install rdkit\n")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("model", MOLECULE_MODELS)
def test_a_shipped_model_adds_a_ring_when_asked_and_only_then(model):
    chains = ["CCCCCCO", "CC(C)CCC(C)=O", "CCOCC(C)CCO", "CCCC(O)CC#N", "CCC(C)C(C)CC=O"]
    generator = MoleculeGenerator.pretrained(model)
    same, more = (molecule_properties(generator.edit(chains, rings=n))["rings"] for n in (0, 1))
    assert (same == 0).all() and (more == 1).sum() >= 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"colour": 1}, "atoms, rings, logP"),
        ({"rings": "1"}, "finite"),
        ({"logP": np.nan}, "finite"),
    ],
)
def test_a_bad_edit_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        MoleculeGenerator.pretrained().edit(["CCO"], **changes)


def test_a_property_that_never_varied_cannot_be_edited():
    generator = MoleculeGenerator(steps=2, **SMALL).fit(["CC", "CCC", "CCO"])
    assert generator.history_.notna().all(axis=None)
    with pytest.raises(ValueError, match="alike in rings"):
        generator.edit(["CC"], rings=1)
