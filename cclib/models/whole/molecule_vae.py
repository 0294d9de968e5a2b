"""The three whole-graph VAEs, with nothing changed but the graph decoder, which builds molecules.

It is a recurrent network that reads Ẑ and picks one action at a time: add an atom, close a ring, or
stop. So a molecule has two forms, a graph to encode and a list of actions to decode.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, cast

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding, one_hot, pad, silu
from torch_geometric.data import Data

from cclib.data.chemistry import ORDERS, RING, STOP, Action, Kind, atoms_and_bonds
from cclib.models.whole.batch import GraphBatch
from cclib.models.whole.lie_vae import (
    BetaVAE,
    ConditionalLieVAE,
    LieVAE,
    Perceptron,
    Recipe,
    WholeGraphVAE,
    linear,
)
from cclib.nn.gcn import kl_divergence
from cclib.nn.lie import stretch_basis

STOP_INDEX, RING_INDEX, FIRST_KIND = 0, 1, 2  # places in `Vocabulary.choices`
_PADDING = -1
_ATOM_DIM, _MAX_TOTAL = 8, 7
_BLOCKS = 16  # at least, so that with few coordinates Z has room for the rest of a molecule
_TIED_DEVIATION = 0.1
_MAX_COMPONENTS, _ROWS_PER_COMPONENT = 8, 1_000


class MoleculeVAE(WholeGraphVAE):
    """A VAE whose −log p(G | Ẑ) has the two parts ``what`` and ``where``, each of weight 1.

    Its first coordinates are tied to the molecule's `cclib.data.chemistry.STEERED` properties.
    """

    graph_decoder: ActionDecoder

    def __init__(
        self,
        vocabulary: Vocabulary,
        coordinates: int,
        hidden_dim: int,
        generator: torch.Generator,
        basis: str = "stretch",
    ) -> None:
        self.vocabulary = vocabulary
        sizes = _count_features(vocabulary), coordinates, hidden_dim, vocabulary.slots
        super().__init__(Recipe(*sizes, basis=basis), generator)

    def kl(self, mean: Tensor, log_std: Tensor, batch: GraphBatch) -> Tensor:
        """Return the KL divergence from a prior that knows the molecule's properties.

        A tied coordinate's prior is narrow, about its property. So it tells the decoder that
        property for free, and no other latent gains by paying to repeat it.
        """
        known = cast(MoleculeBatch, batch).properties[:, : mean.shape[1]]
        free = (0, mean.shape[1] - known.shape[1])
        deviations = pad(torch.full_like(known[0], _TIED_DEVIATION), free, value=1)
        return kl_divergence((mean - pad(known, free)) / deviations, log_std - deviations.log())

    def reconstruction(
        self, z_hat: Tensor, batch: GraphBatch, generator: torch.Generator | None = None
    ) -> dict[str, Tensor]:
        batch = cast(MoleculeBatch, batch)
        in_order = z_hat[batch.longest_first]
        what, where = self.graph_decoder.losses(in_order, batch.actions, batch.unfinished)
        return {"what": what / len(z_hat), "where": where / len(z_hat)}

    def _new_basis(self, recipe: Recipe, generator: torch.Generator | None) -> Tensor:
        if recipe.basis == "stretch":
            return stretch_basis(recipe.coordinates, generator, _BLOCKS)
        return super()._new_basis(recipe, generator)

    def _new_decoder(self, inputs: int, generator: torch.Generator | None) -> nn.Module:
        return ActionDecoder(self.vocabulary, inputs, self.recipe.hidden_dim, generator)


class MoleculeLieVAE(MoleculeVAE, LieVAE):
    """`LieVAE` for molecules."""


class MoleculeConditionalLieVAE(MoleculeVAE, ConditionalLieVAE):
    """`ConditionalLieVAE` for molecules."""


class MoleculeBetaVAE(MoleculeVAE, BetaVAE):
    """`BetaVAE` for molecules."""


class ActionDecoder(nn.Module):
    """p(G | Ẑ), as a product over actions.

    It sees each atom's kind and total, and knows no valence. Its memory is a context, made once
    from Ẑ, beside the state of a gated recurrent unit.
    """

    def __init__(
        self, vocabulary: Vocabulary, inputs: int, width: int, generator: torch.Generator | None
    ) -> None:
        super().__init__()
        choices, slots, state = len(vocabulary.choices), vocabulary.slots, 2 * width
        self.slots, self.sizes = slots, (width, state)

        def table(rows: int, columns: int) -> nn.Parameter:
            return nn.Parameter(torch.randn(rows, columns, generator=generator) / 2)

        self.trunk = Perceptron(inputs, width, width + state, generator)
        self.atoms = table(choices * (_MAX_TOTAL + 1) * 2, _ATOM_DIM)
        self.last_what, self.last_where = table(choices, width), table(ORDERS * slots, width)
        self.gates, self.chosen = table(slots + 1, width), table(choices, state)
        self.read = linear(slots * _ATOM_DIM, width, generator)
        self.cell = nn.utils.skip_init(nn.GRUCell, width, state)
        for weights in self.cell.parameters():
            nn.init.uniform_(weights, -(state**-0.5), state**-0.5, generator=generator)
        self.head = linear(width + state, state, generator)
        self.what = linear(state, choices, generator)
        self.where = linear(state, ORDERS * (slots + _ATOM_DIM), generator)

    def forward(self, z_hat: Tensor) -> Tensor:
        """Return the memory before the first action."""
        context, state = self.trunk(z_hat).split(self.sizes, dim=1)
        return torch.cat([context, state.tanh()], dim=1)

    def what_logits(
        self, memory: Tensor, partial: PartialMolecule, last: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the logits of what to do next, and a memory that ends with the head's output."""
        context, state = memory[:, : sum(self.sizes)].split(self.sizes, dim=1)
        # Each stage of the building can attend to its own part of the context.
        gated = context * (1 + embedding((partial.kinds > 0).sum(dim=1), self.gates))
        last_action = embedding(last[:, 0], self.last_what) + embedding(last[:, 1], self.last_where)
        seen = silu(gated + last_action + self.read(self._describe(partial).flatten(1)))
        state = self.cell(seen, state)
        head = self.head(torch.cat([seen, state], dim=1))
        return self.what(silu(head)), torch.cat([context, state, head], dim=1)

    def where_logits(self, memory: Tensor, partial: PartialMolecule, what: Tensor) -> Tensor:
        """Score each slot and order twice: by how far back it is, and by the atom that is there."""
        head = silu(memory[:, sum(self.sizes) :] + embedding(what, self.chosen))
        by_place, query = (
            self.where(head).view(len(head), -1, ORDERS).split([self.slots, _ATOM_DIM], dim=1)
        )
        return (by_place + self._describe(partial) @ query).flatten(1)

    def losses(
        self, z_hat: Tensor, actions: Tensor, unfinished: list[int] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return −log p of all the whats, and of all the wheres, for molecules longest first.

        Given `MoleculeBatch.unfinished`, it need not wait for a GPU to count them.
        """
        memory = self(z_hat)
        partial = PartialMolecule.empty(len(actions), self.slots, actions.device)
        last = torch.zeros_like(actions[:, 0])
        what_loss = where_loss = z_hat.new_zeros(())
        if unfinished is None:
            unfinished = _count_unfinished(actions)
        for step, going in enumerate(unfinished):
            logits, memory = self.what_logits(memory, partial, last)
            targets = actions[: len(logits), step, 0]
            what_loss = what_loss + cross_entropy(logits, targets, reduction="sum")
            if not going:
                break
            memory, partial = memory[:going], partial.rows(slice(going))
            last = actions[:going, step]
            if step:
                logits = self.where_logits(memory, partial, last[:, 0])
                where_loss = where_loss + cross_entropy(logits, last[:, 1], reduction="sum")
            partial = partial.after(*last.T)
        return what_loss, where_loss

    def _describe(self, partial: PartialMolecule) -> Tensor:
        states = partial.kinds * (_MAX_TOTAL + 1) + partial.totals.clamp(max=_MAX_TOTAL)
        return embedding(2 * states + partial.touched, self.atoms)


class Policy(Protocol):
    """What `build` asks for each action. ``memory`` has a row for each molecule."""

    def what_logits(
        self, memory: Tensor, partial: PartialMolecule, last: Tensor, /
    ) -> tuple[Tensor, Tensor]:
        """Return the logits of each *what*, and the new memory, given the last action's pair."""

    def where_logits(self, memory: Tensor, partial: PartialMolecule, what: Tensor, /) -> Tensor:
        """Return the logits of each *where*, given the new memory and the chosen *what*."""


@torch.no_grad()
def build(
    policy: Policy,
    vocabulary: Vocabulary,
    memory: Tensor,
    masks: bool,
    generator: torch.Generator | None,
) -> Tensor:
    """Return a molecule's actions for each row of ``memory``; with no generator, the likeliest."""
    rows, device = len(memory), memory.device
    valences = torch.tensor([0] * FIRST_KIND + list(vocabulary.valences), device=device)
    actions = torch.full((rows, vocabulary.max_actions, 2), _PADDING, device=device)
    partial = PartialMolecule.empty(rows, vocabulary.slots, device)
    going = torch.arange(rows, device=device)
    last, is_finite = actions.new_zeros(rows, 2), torch.ones((), dtype=torch.bool, device=device)

    def choose(logits: Tensor, allowed: Tensor) -> Tensor:
        is_finite.logical_and_(logits.isfinite().all())
        if generator is not None:
            # Every row gets its noise, finished or not, so that one sample cannot alter another.
            noise = torch.rand(rows, logits.shape[1], generator=generator, device=device)[going]
            logits = logits - (-noise.clamp(min=1e-20).log()).log()  # the Gumbel trick
        return (logits.where(allowed, -torch.inf) if masks else logits).argmax(dim=1)

    for step in range(vocabulary.max_actions):
        allowed = partial.allowed(valences)
        logits, memory = policy.what_logits(memory, partial, last)
        what = choose(logits, allowed.any(dim=2))
        places = allowed[torch.arange(len(what), device=device), what]
        where = choose(policy.where_logits(memory, partial, what), places)
        goes_on = what != STOP_INDEX
        has_bond = goes_on & (step > 0)
        last = torch.stack([what, where.masked_fill(~has_bond, 0)], dim=1)
        actions[going, step] = last
        kept = goes_on.nonzero()[:, 0]  # the one time in an action that a GPU is waited for
        going, memory, last = going[kept], memory[kept], last[kept]
        if not len(going):
            break
        partial = partial.rows(kept).after(*last.T)
    if not is_finite:
        raise ValueError("A code is too far from any molecule's to be decoded.")
    return actions


class PartialMolecule(NamedTuple):
    """A row for each molecule and a column for each slot, with the newest atom first.

    Attributes:
        kinds: The *what* that made each atom, and 0 in an empty slot.
        totals: The sum of the orders of each atom's bonds.
        touched: 1 for the newest atom, and for those that are bonded to it.
    """

    kinds: Tensor
    totals: Tensor
    touched: Tensor

    @classmethod
    def empty(cls, rows: int, slots: int, device: torch.device) -> Self:
        return cls(*torch.zeros(3, rows, slots, dtype=torch.long, device=device))

    def rows(self, chosen: Tensor | slice) -> PartialMolecule:
        return PartialMolecule(*(part[chosen] for part in self))

    def after(self, what: Tensor, where: Tensor) -> PartialMolecule:
        """Return the molecules one action later. None of the actions may be a stop."""
        what, is_ring = what[:, None], what[:, None] == RING_INDEX
        is_empty = self.kinds[:, :1] == 0  # the first atom makes no bond
        order = (where[:, None] % ORDERS + 1).masked_fill(is_empty, 0)
        target = one_hot(where // ORDERS, self.kinds.shape[1]).masked_fill(is_empty, 0)
        totals = self.totals + order * target
        with_ring = self.kinds, totals + pad(order, (0, totals.shape[1] - 1)), self.touched | target
        with_atom = (
            torch.cat([what, self.kinds[:, :-1]], dim=1),
            torch.cat([order, totals[:, :-1]], dim=1),
            torch.cat([torch.ones_like(what), target[:, :-1]], dim=1),
        )
        parts = zip(with_ring, with_atom, strict=True)
        return PartialMolecule(*(ring.where(is_ring, atom) for ring, atom in parts))

    def allowed(self, valences: Tensor) -> Tensor:
        """Return which (what, where) keep each molecule sound, given the valence of each *what*."""
        orders = torch.arange(1, ORDERS + 1, device=valences.device)
        has_room = (valences[self.kinds] - self.totals)[:, :, None] >= orders
        ring = has_room & has_room[:, :1] & (self.touched == 0)[:, :, None]
        atom = has_room[:, None] & (valences[FIRST_KIND:, None, None] >= orders)
        is_empty, is_full = self.kinds[:, :1] == 0, self.kinds[:, -1:] > 0
        atom = (atom & ~is_full[..., None, None]) | is_empty[..., None, None]
        stop = ~is_empty[..., None].expand_as(ring)
        return torch.cat([stop[:, None], ring[:, None], atom], dim=1).flatten(2)


@dataclass(frozen=True)
class Vocabulary:
    """The atoms that a model knows, and its actions as pairs of numbers.

    An action is the pair *what*, its place in `choices`, and *where*, 3 × back + order − 1.

    Attributes:
        kinds: Each element and charge.
        valences: For each, the highest total of bond orders that RDKit accepted in training.
        slots: The most atoms in a molecule.
    """

    kinds: tuple[Kind, ...]
    valences: tuple[int, ...]
    slots: int

    @classmethod
    def of(cls, molecules: Iterable[Sequence[Action]]) -> Self:
        valences: dict[Kind, int] = {}
        slots = 2
        for kinds, bonds in map(atoms_and_bonds, molecules):
            totals, slots = [0] * len(kinds), max(slots, len(kinds))
            for start, end, order in bonds:
                totals[start] += order
                totals[end] += order
            for kind, total in zip(kinds, totals, strict=True):
                valences[kind] = max(total, valences.get(kind, 0))
        known = tuple(sorted(valences))
        return cls(known, tuple(map(valences.__getitem__, known)), slots)

    @property
    def choices(self) -> tuple[Kind | str, ...]:
        return STOP, RING, *self.kinds

    @functools.cached_property
    def index(self) -> dict[Kind | str, int]:
        return {choice: place for place, choice in enumerate(self.choices)}

    @property
    def max_actions(self) -> int:
        """No sound molecule needs more: an action for each bond, and the first and the last."""
        return self.slots * max(self.valences) // 2 + 2

    def numbers(self, molecules: Sequence[Sequence[Action]]) -> Tensor:
        """Return a tensor of shape (molecules, actions, 2), filled out with `_PADDING`."""
        longest = max(map(len, molecules))
        return torch.tensor(
            [
                [(self.index[what], ORDERS * back + order - 1) for what, back, order in actions]
                + [(_PADDING, _PADDING)] * (longest - len(actions))
                for actions in molecules
            ]
        )

    def actions(self, numbers: Tensor) -> list[list[Action]]:
        """Undo `numbers`."""
        choices = self.choices
        return [
            [Action(choices[what], at // ORDERS, at % ORDERS + 1) for what, at in row if what >= 0]
            for row in numbers.tolist()
        ]


class MoleculeBatch(GraphBatch):
    """A mini-batch of molecules.

    An atom's features are its kind and its place in the canonical order, both one-hot, and how
    many bonds of each order it has.

    Attributes:
        actions: The numbers of their actions, from the longest list to the shortest.
        longest_first: The molecule that each row of ``actions`` builds.
        unfinished: How many do not stop at each action. It is on the host, which steers the loop.
        properties: What the tied coordinates should be. Only training sets and reads it.
    """

    properties: Tensor

    def __init__(
        self, molecules: Sequence[Sequence[Action]], vocabulary: Vocabulary, device: torch.device
    ) -> None:
        super().__init__([_as_graph(actions, vocabulary) for actions in molecules], device)
        order = np.argsort([-len(actions) for actions in molecules], kind="stable")
        self.longest_first = torch.from_numpy(order).to(device)
        actions = vocabulary.numbers([molecules[place] for place in order])
        self.actions, self.unfinished = actions.to(device), _count_unfinished(actions)


class Mixture(NamedTuple):
    """A prior that is fitted after training: a mixture of Gaussians.

    It holds each component's share, its mean, and the Cholesky factor of its covariance.
    """

    shares: np.ndarray
    means: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, rng: np.random.Generator) -> Self:
        components = int(np.clip(len(rows) // _ROWS_PER_COMPONENT, 1, _MAX_COMPONENTS))
        mixture = GaussianMixture(components, reg_covar=1e-5, random_state=rng.integers(2**31))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(rows.astype(float))
        factors = np.linalg.cholesky(mixture.covariances_)
        return cls(mixture.weights_, mixture.means_.astype("f4"), factors.astype("f4"))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        owners = rng.choice(len(self.shares), count, p=self.shares)
        rows = rng.standard_normal((count, self.means.shape[1]), dtype=np.float32)
        for component, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            rows[owners == component] = mean + rows[owners == component] @ factor.T
        return rows


def _as_graph(actions: Sequence[Action], vocabulary: Vocabulary) -> Data:
    kinds, bonds = atoms_and_bonds(actions)
    x = np.zeros((len(kinds), _count_features(vocabulary)), dtype=np.float32)
    for place, kind in enumerate(kinds):
        x[place, vocabulary.index[kind] - FIRST_KIND] = x[place, len(vocabulary.kinds) + place] = 1
    links = sorted([*bonds, *((end, start, order) for start, end, order in bonds)])
    for start, _, order in links:
        x[start, order - 1 - ORDERS] += 1
    edge_index = torch.from_numpy(np.array(links, dtype=np.int64).reshape(-1, 3)[:, :2].T)
    return Data(x=torch.from_numpy(x), edge_index=edge_index, num_nodes=len(kinds))


def _count_features(vocabulary: Vocabulary) -> int:
    return len(vocabulary.kinds) + vocabulary.slots + ORDERS


def _count_unfinished(numbers: Tensor) -> list[int]:
    """Return how many molecules do not stop at each action, given their `Vocabulary.numbers`."""
    return (numbers[..., 0] > STOP_INDEX).sum(dim=0).tolist()
