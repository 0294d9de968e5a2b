"""Are generated molecules sound, varied and new, and are they like real ones?"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.stats import wasserstein_distance

from cclib.data.chemistry import Molecule, canonical, is_one_piece, parse, rdkit, steered_properties

_LARGE_RING = 9
_BONDS = ("single", "double", "triple", "aromatic")
_RINGS = (*(f"{size}-rings" for size in range(3, _LARGE_RING)), "larger rings")
_TOTALS = ("atoms", "bonds", "rings", "logP", "QED")


def sample_scores(samples: Iterable[str | None], training: Iterable[str] = ()) -> dict[str, float]:
    """Return the shares ``valid``, ``unique`` and ``novel``, each out of *all* the samples.

    A sample is valid if RDKit accepts it and it is in one piece. ``unique`` counts the different
    valid molecules, and ``novel`` the valid samples that are not among ``training``. Spelling and
    stereochemistry make no difference, but ``training`` must be canonical if it is a frozenset,
    which spares the time to read it.
    """
    names = list(map(canonical, _listed(samples)))
    if not names:
        raise ValueError("There are no samples to score.")
    known = training if isinstance(training, frozenset) else set(map(canonical, _listed(training)))
    valid = [name for name in names if name is not None]
    counts = {
        "valid": len(valid),
        "unique": len(set(valid)),
        "novel": sum(name not in known for name in valid),
    }
    return {score: count / len(names) for score, count in counts.items()}


def molecule_properties(smiles: Iterable[str | None]) -> pd.DataFrame:
    """Return a row for each valid molecule, under its position in the list.

    The columns are the numbers of heavy ``atoms``, ``bonds`` and ``rings``; ``logP`` (Wildman and
    Crippen, 1999) and ``QED`` (Bickerton and colleagues, 2012); and counts by type of bond, by size
    of ring, and by element. The rings are as many as a flat drawing has faces, so a cube has five.
    """
    molecules = enumerate(map(parse, _listed(smiles)))
    rows = {place: _properties(one) for place, one in molecules if is_one_piece(one)}
    table, fixed = pd.DataFrame(list(rows.values()), list(rows)), [*_TOTALS, *_BONDS, *_RINGS]
    return table.reindex(columns=[*fixed, *table.columns.difference(fixed)]).fillna(0)


def property_distances(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """Return how far apart two tables of `molecule_properties` are, where 0 is alike.

    ``atoms``, ``bonds``, ``logp`` and ``qed`` are Wasserstein distances, in the property's own
    units. ``elements``, ``bond_types`` and ``ring_sizes`` are total variation distances, up to 1,
    between the shares of all atoms, bonds or rings.
    """
    if first.empty or second.empty:
        raise ValueError("Each table needs at least one valid molecule.")
    counts = pd.DataFrame([first.sum(), second.sum()]).fillna(0)
    groups = {
        "elements": counts.columns.difference([*_TOTALS, *_BONDS, *_RINGS]),
        "bond_types": list(_BONDS),
        "ring_sizes": list(_RINGS),
    }
    return {
        name.lower(): float(wasserstein_distance(first[name], second[name]))
        for name in ("atoms", "bonds", "logP", "QED")
    } | {name: _variation(counts[columns].to_numpy()) for name, columns in groups.items()}


def similarities(first: Iterable[str | None], second: Iterable[str | None]) -> np.ndarray:
    """Return how alike each pair of molecules is, from 0 to 1, and 0 if either is not valid.

    It is the Tanimoto similarity of Morgan fingerprints: of the fragments, up to two bonds about an
    atom, that either molecule has, the share that both have.
    """
    morgan = rdkit("Chem.rdFingerprintGenerator").GetMorganGenerator(radius=2)

    def similarity(*pair: Molecule | None) -> float:
        if not all(map(is_one_piece, pair)):
            return 0.0
        prints = map(morgan.GetSparseCountFingerprint, pair)
        return rdkit("DataStructs").TanimotoSimilarity(*prints)

    pairs = zip(_listed(first), _listed(second), strict=True)
    return np.array([similarity(parse(one), parse(other)) for one, other in pairs])


def _variation(counts: np.ndarray) -> float:
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        return 1.0 if totals.any() else 0.0
    return float(np.ptp(counts / totals, axis=0).sum() / 2)


def _properties(molecule: Molecule) -> dict[str, float]:
    smallest = rdkit().GetSSSR(rdkit().Mol(molecule))  # on a copy, whose rings it replaces
    counts = Counter(_RINGS[min(len(ring), _LARGE_RING) - 3] for ring in smallest)
    counts.update(atom.GetSymbol() for atom in molecule.GetAtoms())
    types = (str(bond.GetBondType()).lower() for bond in molecule.GetBonds())
    counts.update(name for name in types if name in _BONDS)
    with rdkit("rdBase").BlockLogs():
        qed = rdkit("Chem.QED").qed(molecule)
    atoms, rings, logp = steered_properties(molecule)
    totals = atoms, molecule.GetNumBonds(), rings, logp, qed
    return dict(zip(_TOTALS, totals, strict=True)) | counts


def _listed(smiles: Iterable[str | None]) -> list[str | None]:
    if isinstance(smiles, str | pd.DataFrame):
        raise TypeError("Expected a list of SMILES, or one column of a table.")
    return list(smiles)
