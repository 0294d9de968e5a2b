import pytest
from rdkit import Chem
from rdkit.Chem import QED, Crippen

from cclib.metrics import molecule_properties, property_distances, sample_scores, similarities
from tests.molecules import ASPIRIN, CAFFEINE, KNOWN


def test_every_share_is_out_of_all_the_samples():
    valid = ["CCO", "OCC", "c1ccccc1", "C1=CC=CC=C1", "C[C@H](N)O"]
    invalid = ["CC.O", "C(C)(C)(C)(C)C", "c1cccc1", "", None]
    scores = sample_scores(valid + invalid, training=["C(O)C", "C[C@@H](N)O"])
    assert scores == {"valid": 0.5, "unique": 0.3, "novel": 0.2}


def test_one_valid_molecule_again_and_again_is_not_unique():
    assert sample_scores(["C"] * 100, frozenset("C")) == {"valid": 1, "unique": 0.01, "novel": 0}


def test_the_properties_of_aspirin_and_caffeine():
    table = molecule_properties([ASPIRIN, None, "C.C", CAFFEINE])
    counts = ["atoms", "bonds", "rings", "C", "N", "O", "double", "aromatic", "5-rings", "6-rings"]
    assert table[counts].T.to_dict("list") == {
        0: [13, 13, 1, 9, 0, 4, 2, 6, 0, 1],
        3: [14, 15, 2, 8, 4, 2, 2, 10, 1, 1],
    }


def test_logp_and_qed_are_rdkits():
    table, molecules = molecule_properties(KNOWN), list(map(Chem.MolFromSmiles, KNOWN))
    assert table["logP"].tolist() == pytest.approx(list(map(Crippen.MolLogP, molecules)))
    assert table["QED"].tolist() == pytest.approx(list(map(QED.qed, molecules)))


def test_distances_that_were_worked_out_on_paper():
    first, second = map(molecule_properties, (["C1CC1", "C1CCC1"], ["C1CC1", "O=C1CCCC1"]))
    distances = property_distances(first, second)
    expected = {"atoms": 1, "bonds": 1, "elements": 1 / 9, "bond_types": 1 / 9, "ring_sizes": 0.5}
    assert {name: distances[name] for name in expected} == pytest.approx(expected)
    assert distances == pytest.approx(property_distances(second, first))
    assert set(property_distances(first, first).values()) == {0}


def test_having_no_ring_is_as_far_as_can_be_from_having_some():
    chains, rings = map(molecule_properties, (["CCC"], ["C1CC1"]))
    assert property_distances(chains, rings)["ring_sizes"] == 1
    assert property_distances(chains, chains)["ring_sizes"] == 0


def test_nothing_to_score_is_an_error():
    with pytest.raises(ValueError, match="no samples"):
        sample_scores([])
    with pytest.raises(TypeError, match="a list of SMILES"):
        sample_scores("CCO")
    with pytest.raises(ValueError, match="at least one valid"):
        property_distances(molecule_properties([None]), molecule_properties(["C"]))


@pytest.mark.parametrize(
    ("smiles", "faces"),
    [("CCO", 0), ("C1C2CC1C2", 2), ("C12C3C1C23", 3), ("C12C3C4C1C5C2C3C45", 5)],
)
def test_a_cage_has_as_many_rings_as_its_flat_drawing_has_faces(smiles, faces):
    (row,) = molecule_properties([smiles]).to_dict("records")
    assert row["rings"] == faces == sum(n for name, n in row.items() if "-rings" in name)


def test_similarity_is_the_share_of_fragments_in_common():
    # Ethane has 3 fragments and methanol 3. They share only a carbon with one neighbour.
    alike = similarities(["CCO", "CC", "CC", None], ["OCC", "CO", "O", "CC"])
    assert alike.tolist() == pytest.approx([1, 1 / 5, 0, 0])
