"""Molecules through RDKit, and as the actions that build them atom by atom."""

import functools
import importlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

Molecule: TypeAlias = Any  # rdkit.Chem.Mol

_MAX_CHARACTERS = 2_000  # RDKit's time, and the depth of its stack, grow with the text

STOP, RING = "stop", "ring"
ORDERS = 3  # single, double and triple; an aromatic ring is written with the first two
STEERED = ("atoms", "rings", "logP")  # the properties that a generator can be asked to change

Kind = tuple[str, int]  # an element and a charge


class Action(NamedTuple):
    """Add an atom of some kind, or a `RING` bond from the newest atom, or `STOP`.

    The new bond has this ``order``, and goes to the atom ``back`` places before the one that was
    newest. The first action and the last make no bond.
    """

    what: Kind | str
    back: int = 0
    order: int = 1


class UnusableError(ValueError):
    """A molecule cannot be written as actions. The message is a short reason."""


@functools.cache
def rdkit(module: str = "Chem") -> Any:
    """Return a module of RDKit, which only molecules need, or say how to install it."""
    try:
        return importlib.import_module(f"rdkit.{module}")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "Molecules need RDKit. Install it with: pip install rdkit", name="rdkit"
        ) from error


def parse(smiles: object) -> Molecule | None:
    """Return the molecule that RDKit reads and accepts, without stereochemistry, or None."""
    if not isinstance(smiles, str) or len(smiles) > _MAX_CHARACTERS:
        return None
    # RDKit would silently stop at a space, or at a character beyond ASCII.
    if not smiles.isascii() or len(smiles.split()) != 1:
        return None
    with rdkit("rdBase").BlockLogs():
        molecule = rdkit().MolFromSmiles(smiles)
    if molecule is not None:
        rdkit().RemoveStereochemistry(molecule)
    return molecule


def is_one_piece(molecule: Molecule | None) -> bool:
    """Say whether there is a molecule, and bonds join all its atoms. A salt has two pieces."""
    return molecule is not None and len(rdkit().GetMolFrags(molecule)) == 1


def name_of(molecule: Molecule) -> str:
    """Return the canonical SMILES, which is the same however the molecule was written."""
    # A hydrogen may have been written out only to fix the stereochemistry of a double bond.
    with rdkit("rdBase").BlockLogs():
        if molecule.GetNumAtoms() > molecule.GetNumHeavyAtoms() > 0:
            molecule = rdkit().RemoveAllHs(molecule)
    return rdkit().MolToSmiles(molecule, isomericSmiles=False)


def canonical(smiles: object) -> str | None:
    """Return a valid molecule's canonical SMILES, and None for all else, or for several pieces."""
    molecule = parse(smiles)
    return name_of(molecule) if is_one_piece(molecule) else None


def to_actions(smiles: object, max_atoms: int) -> list[Action]:
    """Return the actions of a molecule, whose atoms come in the order of its canonical SMILES."""
    too_large = UnusableError(f"over {max_atoms} heavy atoms")
    molecule = parse(smiles)
    if molecule is None:
        is_long = isinstance(smiles, str) and len(smiles) > _MAX_CHARACTERS
        raise too_large if is_long else UnusableError("unreadable")
    if not is_one_piece(molecule):
        raise UnusableError("in several pieces")
    if molecule.GetNumHeavyAtoms() > max_atoms:
        raise too_large
    name = name_of(molecule)
    ordered, actions = parse(name), []
    if ordered is not None and ordered.GetNumHeavyAtoms():
        rdkit().Kekulize(ordered)
        for place in range(ordered.GetNumAtoms()):
            actions += _actions_of_atom(ordered.GetAtomWithIdx(place))
    actions.append(Action(STOP))
    if "*" in name or from_actions(actions) != name:
        raise UnusableError("a radical, a wildcard or an unusual bond")
    return actions


def _actions_of_atom(atom: Any) -> list[Action]:
    """Add an atom by its bond to the nearest earlier one. Its other such bonds close rings."""
    place = atom.GetIdx()
    bonds = [(place - bond.GetOtherAtomIdx(place), bond.GetBondType()) for bond in atom.GetBonds()]
    earlier = sorted((gap, min(int(order), ORDERS)) for gap, order in bonds if gap > 0)
    (gap, order), *rings = earlier or [(1, 1)]
    added = Action((atom.GetSymbol(), atom.GetFormalCharge()), gap - 1, order)
    return [added, *(Action(RING, gap, order) for gap, order in rings)]


def from_actions(actions: Iterable[Action]) -> str | None:
    """Return the canonical SMILES of what these actions build, or None if it is no molecule.

    Nothing is repaired. An action may name an atom that is not there, repeat a bond or give an
    atom too many; and the list may lack its end.
    """
    chem = rdkit()
    molecule = chem.RWMol()
    for what, back, order in actions:
        newest = molecule.GetNumAtoms() - 1
        if what == STOP:
            # Its clean-up would give charges to a nitrogen with five bonds, which is a repair.
            checks = chem.SANITIZE_ALL ^ chem.SANITIZE_CLEANUP
            with rdkit("rdBase").BlockLogs():
                is_sound = newest >= 0 and not chem.SanitizeMol(molecule, checks, catchErrors=True)
            return name_of(molecule) if is_sound else None
        start, end = newest - back, newest
        if what != RING:
            atom = chem.Atom(what[0])
            atom.SetFormalCharge(what[1])
            end = molecule.AddAtom(atom)
            if end == 0:  # the first atom has nothing to bond to
                continue
        if not 0 <= start < end or molecule.GetBondBetweenAtoms(start, end) is not None:
            return None
        molecule.AddBond(start, end, chem.BondType.values[order])
    return None


def screen(smiles: Sequence[object], max_atoms: int) -> tuple[list[list[Action]], pd.DataFrame]:
    """Return the actions of the usable molecules, and the others' ``smiles`` and ``reason``."""
    usable, skipped = [], {}
    shared: dict[Action, Action] = {}  # millions of actions are a few hundred different ones
    for place, text in enumerate(smiles):
        try:
            actions = to_actions(text, max_atoms)
            usable.append([shared.setdefault(action, action) for action in actions])
        except UnusableError as error:
            skipped[place] = text, str(error)
    return usable, pd.DataFrame(skipped.values(), list(skipped), ["smiles", "reason"])


def atoms_and_bonds(actions: Iterable[Action]) -> tuple[list[Kind], list[tuple[int, int, int]]]:
    """Return a sound molecule's kinds of atom, and each bond's two atoms and order."""
    kinds: list[Kind] = []
    bonds = []
    for what, back, order in actions:
        start = len(kinds) - 1 - back
        if not isinstance(what, str):
            kinds.append(what)
        if what != STOP and start >= 0:
            bonds.append((start, len(kinds) - 1, order))
    return kinds, bonds


def steered_properties(molecule: Molecule) -> tuple[int, int, float]:
    """Return the `STEERED` properties of a molecule in one piece.

    Its rings are the bonds that must be cut to leave none, which is the number of faces in a flat
    drawing. RDKit's own count is higher for cages: it gives a cube six.
    """
    rings = molecule.GetNumBonds() - molecule.GetNumAtoms() + 1
    return molecule.GetNumHeavyAtoms(), rings, rdkit("Chem.Crippen").MolLogP(molecule)
