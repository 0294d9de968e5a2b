"""``ccvgae-plus``: CCVGAE's causal latents, and a decoder that also weighs features of each pair.

It learns by edge masking. Each step hides some links, and asks for them from the rest of the graph.
"""

import copy
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch_geometric.data import Data

from cclib._arguments import check_count, check_number
from cclib.data.graph import adjacency_matrix, count_pairs, links_of, without_features
from cclib.data.pairs import NonLinks
from cclib.models.base import LinkModel, SparseGraph
from cclib.models.pair_features import Components, Grid, NodeFeatures, PairFeatures, unit_rows
from cclib.models.products import Entries, Products, is_worth_compiling_rows
from cclib.models.scorers import Arrays, Scorer
from cclib.nn.causal import CausalLayer, acyclicity
from cclib.nn.gcn import draw, glorot, pair_logits
from cclib.nn.sparse import SparseMatrix

_MIN_SPREAD = 0.05  # keeps a feature that hardly varies in training from being magnified

MIN_NEGATIVES = 1_000

FOLDS = 8
BATCHES = 16
LINKS_PER_BATCH = 2_500
NEGATIVES_PER_LINK = 8

HOPS = 3
KNOWN_PER_MISSING = 9.0  # a first guess, which training adjusts
NEGATIVE_WEIGHT = 16.0  # the more the non-links weigh, the more the top of the list matters
KL_SCALE = 0.01
ENCODER_PRIOR = 100.0
DECODER_DECAY = 0.002
DECODER_PRIOR = 2.0
DECODER_PACE = 2.0
CAUSAL_PACE = 0.1

_PAIRS_PER_BLOCK = 400_000
_PAIRS_AT_ONCE = {"cpu": 32_768, "cuda": 2_000_000}  # on a CPU, about what the cache holds


class PairDecoder(nn.Module):
    """A linear function of a pair's standardised features and codes' product, and a hidden layer.

    It starts at zero for every pair. Features come along the first axis, and pairs the second.
    """

    centre: Tensor
    spread: Tensor

    def __init__(
        self, num_pair_features: int, hidden_dim: int, generator: torch.Generator | None
    ) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(num_pair_features, 1))
        self.register_buffer("spread", torch.ones(num_pair_features, 1))
        self.hidden_weight = nn.Parameter(glorot(hidden_dim, num_pair_features + 1, generator))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden_dim, 1))
        self.output_weight = nn.Parameter(torch.zeros(hidden_dim))
        self.linear_weight = nn.Parameter(torch.zeros(num_pair_features + 1))
        self.bias = nn.Parameter(torch.zeros(()))

    def standardise_like(self, features: Tensor) -> None:
        """Take the centre and the spread of each feature from these examples."""
        self.centre.copy_(features.mean(dim=1, keepdim=True))
        self.spread.copy_(features.std(dim=1, keepdim=True) + _MIN_SPREAD)

    def penalty(self) -> Tensor:
        """Return half the sum of the squared weights."""
        weights = self.hidden_weight, self.output_weight, self.linear_weight
        return torch.stack([weight.square().sum() for weight in weights]).sum() / 2

    def forward(self, features: Tensor, agreement: Tensor) -> Tensor:
        """Return what has been learned of a pair's score, beyond its first feature."""
        inputs = torch.cat([(features - self.centre).div_(self.spread), agreement[None]])
        hidden = torch.addmm(self.hidden_bias, self.hidden_weight, inputs).relu_()
        return self.linear_weight @ inputs + self.output_weight @ hidden + self.bias

    def score(self, features: Tensor, agreement: Tensor) -> Tensor:
        """Return the log odds of a link against a uniformly drawn pair."""
        return features[0] + self(features, agreement)

    def folded(self) -> "FoldedDecoder":
        """Return `score` in the form that takes the fewest passes over the pairs."""
        weight = torch.vstack([self.hidden_weight, self.linear_weight])
        weight[:, :-1] /= self.spread.T
        shift = weight[:, :-1] @ self.centre
        weight[-1, 0] += 1
        floor = torch.vstack([shift[:-1] - self.hidden_bias, shift.new_full((1, 1), -math.inf)])
        constant = self.bias - shift[-1] - self.output_weight @ floor[:-1]
        output_weight = torch.cat([self.output_weight, torch.ones_like(constant)])
        return FoldedDecoder(weight, floor, output_weight, constant)


class FoldedDecoder(NamedTuple):
    """A `PairDecoder` whose weights have taken in its standardising and its biases.

    For that, ReLU(h + b) is written max(h, −b) + b, and the linear part is a unit with no floor.
    """

    weight: Tensor
    floor: Tensor
    output_weight: Tensor
    constant: Tensor

    def score(self, inputs: Tensor) -> Tensor:
        """Return the scores of pairs, given their features stacked on their agreement."""
        return self.output_weight @ (self.weight @ inputs).clamp_min_(self.floor) + self.constant


@dataclass(frozen=True, eq=False)
class MaskedBatch:
    """A graph with some links masked, and pairs to tell apart on it.

    Of its (2, m) ``pairs``, the first ``num_links`` are the hidden links.

    ``offsets`` holds the log of how much likelier each pair was to be drawn as a non-link than it
    is among all pairs.
    """

    adjacency: SparseMatrix
    pairs: Tensor
    features: Tensor
    offsets: Tensor
    num_links: int

    def dealt(self, count: int) -> Iterator["MaskedBatch"]:
        """Deal the pairs into so many batches, among which the links must divide evenly."""
        for first in range(count):
            parts = (one[..., first::count] for one in (self.pairs, self.features, self.offsets))
            pairs, features, offsets = (part.contiguous() for part in parts)
            yield MaskedBatch(self.adjacency, pairs, features, offsets, self.num_links // count)

    @cached_property
    def in_play(self) -> tuple[Tensor | None, Tensor]:
        """Return the nodes that are in a pair, and the pairs as places among them.

        Where most nodes may be in one, to pick them out would save nothing, and they are None.
        """
        if self.adjacency.shape[0] <= self.pairs.numel():
            return None, self.pairs
        return self.pairs.unique(return_inverse=True)


class EdgeMasker:
    """Makes masked batches of a graph. It knows all the links, so as to draw only true non-links.

    ``describe`` gives the pair features of an adjacency matrix.
    """

    def __init__(
        self,
        graph: Data,
        describe: Callable[[sparse.csr_array], PairFeatures],
        hard_negatives: bool,
        device: torch.device,
    ) -> None:
        self._describe, self._hard_negatives, self._device = describe, hard_negatives, device
        self.adjacency, self._num_nodes = adjacency_matrix(graph), graph.num_nodes
        self._is_link = Entries.of(self.adjacency, torch.device("cpu"))
        side = getattr(graph, "bipartite", None)
        self._non_links = NonLinks(links_of(graph), graph.num_nodes, side)
        # With one kind of node, uniform draws also pair a node with itself.
        self._num_draws = graph.num_nodes**2 / 2 if side is None else count_pairs(graph)

    def showing(self, seen: np.ndarray) -> PairFeatures:
        """Return the pair features of the graph that has only these (2, m) links."""
        # In this order, sorted links give sorted rows.
        edge_index = torch.from_numpy(np.hstack([seen[::-1], seen]))
        adjacency = adjacency_matrix(Data(edge_index=edge_index, num_nodes=self._num_nodes))
        return self._describe(adjacency).to(self._device)

    def ask(
        self,
        pair_features: PairFeatures,
        hidden: np.ndarray,
        per_link: int,
        rng: np.random.Generator,
    ) -> MaskedBatch:
        """Ask for the (2, m) ``hidden`` links among ``per_link`` times as many non-links."""
        count = max(per_link * hidden.shape[1], MIN_NEGATIVES)
        hard = self._hard_non_links(pair_features, count, rng)
        # Each batch that these pairs fill needs a non-link.
        are_hard = hard.shape[1] >= max(1, hidden.shape[1] // LINKS_PER_BATCH)
        negatives = hard if are_hard else self._uniform_non_links(count, rng)
        pairs = np.hstack([hidden, negatives])
        features = pair_features.of_pairs(pairs)
        if are_hard:
            offsets = features[0] - math.log(hard.shape[1] / count)
        else:
            unlinked_share = len(self._non_links) / self._num_draws
            offsets = torch.full_like(features[0], -math.log(unlinked_share))
        return MaskedBatch(
            pair_features.step,
            torch.from_numpy(pairs).to(self._device),
            features,
            offsets,
            hidden.shape[1],
        )

    def _hard_non_links(
        self, pair_features: PairFeatures, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return those of ``count`` draws that are non-links: in a nearly complete graph, none."""
        if not self._hard_negatives:
            return np.empty((2, 0), dtype=int)
        pairs = pair_features.hard_negatives.sample(count, rng)
        first, second = torch.from_numpy(pairs)
        return pairs[:, ((first != second) & (self._is_link(first, second) == 0)).numpy()]

    def _uniform_non_links(self, count: int, rng: np.random.Generator) -> np.ndarray:
        numbers = rng.integers(len(self._non_links), size=count)
        return self._non_links.take(torch.from_numpy(numbers)).numpy()


class MaskedGraph(SparseGraph):
    """A graph with its masked batches, which are made once and used in turn.

    Attributes:
        inputs: What the encoder reads: the nodes' profiles, or without features their probes.
        pair_features: Those of the whole graph, which predictions use.
        batches: The masked batches.
    """

    def __init__(
        self, graph: Data, device: torch.device, components: Components, rng: np.random.Generator
    ) -> None:
        super().__init__(without_features(graph), device)
        self.check_learnable()
        node_features, links = NodeFeatures.of(graph, rng), links_of(graph).numpy()
        inputs = node_features.probes if node_features.profiles is None else node_features.profiles
        self.inputs = torch.tensor(inputs).to(device)
        self.num_features = self.inputs.shape[1]

        describe = partial(PairFeatures, node_features=node_features, components=components)
        masker = EdgeMasker(graph, describe, components.hard_negatives, self.device)
        batches = _batches(masker, links, components.hidden_links, rng)
        self.batches = list(itertools.islice(batches, BATCHES))
        self.upcoming_batches = itertools.cycle(self.batches)
        self.pair_features = describe(masker.adjacency).to(self.device)


def _batches(
    masker: EdgeMasker, links: np.ndarray, hides: bool, rng: np.random.Generator
) -> Iterator[MaskedBatch]:
    """Deal the links into folds, again and again, so that each is hidden equally often.

    A fold that can fill several batches does, and they share the work on the graph without it.
    """
    while True:
        for fold in np.array_split(rng.permutation(links.shape[1]), min(FOLDS, links.shape[1])):
            pair_features = masker.showing(np.delete(links, fold, axis=1) if hides else links)
            count = min(max(1, len(fold) // LINKS_PER_BATCH), BATCHES)
            hidden = links[:, fold[: count * LINKS_PER_BATCH]]
            yield from masker.ask(pair_features, hidden, NEGATIVES_PER_LINK, rng).dealt(count)


class CCVGAEPlus(LinkModel):
    """Encode noise ε, form concepts G = ε(I − Φ)⁻¹, and decode a pair from G and its features.

    It trains on a `MaskedGraph`, one batch a step.

    Args:
        num_features: The width of `MaskedGraph.inputs`.
        hidden_dim: The width of the decoder's hidden layer.
        latent_dim: The number of concepts, K.
        num_pair_features: The number of features that a pair has.
        alpha: The weight of the acyclicity term.
        kl_weight: Scales the KL term.
        generator: A CPU generator for the starting weights.

    Attributes:
        components: The parts to use. An ablation is a subclass that sets them.
    """

    anneals = True
    components = Components()

    def __init__(
        self,
        num_features: int,
        hidden_dim: int,
        latent_dim: int,
        *,
        num_pair_features: int,
        alpha: float,
        kl_weight: float,
        generator: torch.Generator | None,
    ) -> None:
        super().__init__()
        check_count("hidden_dim", hidden_dim)
        check_count("latent_dim", latent_dim)
        check_number("alpha", alpha, allow_zero=True)
        check_number("kl_weight", kl_weight, allow_zero=True)
        self.alpha, self.kl_weight = alpha, kl_weight
        self.agreement_scale = self.components.codes / latent_dim
        # Free weights would memorise the links, so these only adjust the main directions.
        self.adjustment = nn.Parameter(torch.zeros(num_features, latent_dim))
        self.hop_logits = nn.Parameter(torch.zeros(HOPS + 1))
        self.log_std = nn.Parameter(torch.full((latent_dim,), -2.0))
        self.log_known_per_missing = nn.Parameter(torch.tensor(math.log(KNOWN_PER_MISSING)))
        self.causal = CausalLayer(latent_dim).requires_grad_(self.components.causal)
        self.decoder = PairDecoder(num_pair_features, hidden_dim, generator)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Give the decoder longer steps, and Φ shorter ones."""
        return [
            {"params": self.parameters(recurse=False), "lr": learning_rate},
            {"params": self.causal.parameters(), "lr": learning_rate * CAUSAL_PACE},
            {"params": self.decoder.parameters(), "lr": learning_rate * DECODER_PACE},
        ]

    def encode(self, inputs: Tensor, adjacency: SparseMatrix) -> Tensor:
        """Return the means of ε: a mix of 0 to 3 hops, at length √K so that none can collapse."""
        weight = torch.eye(*self.adjustment.shape, device=inputs.device) + self.adjustment
        hop, shares = unit_rows(inputs @ weight), self.hop_logits.softmax(dim=0)
        mixed = shares[0] * hop
        for share in shares[1:]:
            hop = adjacency @ hop
            mixed = mixed + share * hop
        return unit_rows(mixed) * math.sqrt(len(self.log_std))

    def embed(self, graph: SparseGraph) -> Tensor:
        """Return the mean concepts, on the whole graph."""
        return self.causal(self.encode(_masked(graph).inputs, graph.adjacency))

    def score_pairs(self, graph: SparseGraph, codes: Tensor, pairs: Tensor) -> Tensor:
        """Return the link logits of (2, m) pairs, from their codes and their pair features."""
        features = _masked(graph).pair_features.of_pairs(pairs.numpy(force=True))
        return self.decoder.score(features, self._agreement(codes, pairs))

    def scorer(self, graph: MaskedGraph, codes: np.ndarray) -> "PairScorer":
        """Return the scores of the fitted model, given its `embed` of the graph."""
        return PairScorer(graph.pair_features, codes * self.agreement_scale**0.5, self.decoder)

    def forward(
        self, graph: SparseGraph, generator: torch.Generator | None = None
    ) -> dict[str, Tensor]:
        """Return ``loss``, ``recon``, ``kl``, ``dag`` and ``prior`` on the graph's next batch."""
        graph = _masked(graph)
        batch = next(graph.upcoming_batches)
        mean = self.encode(graph.inputs, batch.adjacency)
        nodes, pairs = batch.in_play
        mean = mean if nodes is None else mean[nodes]
        concepts = self.causal(draw(mean, self.log_std, generator))
        scores = self.decoder.score(batch.features, self._agreement(concepts, pairs))
        if self.components.missing_links:
            scores = self._capped(scores, graph)
        logits = scores - batch.offsets - math.log(NEGATIVE_WEIGHT)
        missed, invented = softplus(-logits[: batch.num_links]), softplus(logits[batch.num_links :])
        recon = missed.mean() + NEGATIVE_WEIGHT * invented.mean()

        spread = ((2 * self.log_std).exp() - 1 - 2 * self.log_std).sum()
        kl = (mean.square().sum() / len(mean) + spread) / 2
        dag, prior = acyclicity(self.causal.phi), self._prior(graph.links.shape[1])
        loss = recon + self.kl_weight * KL_SCALE * kl + self.alpha * dag + prior
        return {"loss": loss, "recon": recon, "kl": kl, "dag": dag, "prior": prior}

    def _agreement(self, codes: Tensor, pairs: Tensor) -> Tensor:
        return pair_logits(codes, pairs) * self.agreement_scale

    def _capped(self, scores: Tensor, graph: SparseGraph) -> Tensor:
        """Allow for missing links among the non-links, which limit the odds that training can see.

        With one link missing for every r known, even a certain link is only r times likelier to
        be a hidden one than a non-link. Without this ceiling, the best scores would be flattened.
        """
        ceiling = self.log_known_per_missing + math.log(graph.num_pairs / graph.links.shape[1])
        return -torch.logaddexp(-scores, -ceiling)

    def _prior(self, num_links: int) -> Tensor:
        """Return a Gaussian prior's cost per link, which holds a small graph's weights tighter."""
        encoder = self.adjustment.square().sum() + self.causal.phi.square().sum()
        decay = DECODER_DECAY + DECODER_PRIOR / num_links
        return ENCODER_PRIOR * encoder / num_links + decay * self.decoder.penalty()


def _masked(graph: SparseGraph) -> MaskedGraph:
    if not isinstance(graph, MaskedGraph):
        raise TypeError("ccvgae-plus needs a MaskedGraph. Fit it with LinkPredictor.")
    return graph


class PairScorer(Scorer):
    """Score pairs by a decoder, from their features and the inner product of their ``codes``.

    Pairs are decoded in double precision, so a score does not depend on its company in a batch.
    Rows come by the million, and are decoded in single precision.
    """

    kind = "clues"

    def __init__(
        self, pair_features: PairFeatures, codes: np.ndarray, decoder: PairDecoder
    ) -> None:
        self.pair_features, self.codes, self.device = pair_features, codes, pair_features.device
        self.decoder = copy.deepcopy(decoder).cpu().requires_grad_(False)

    def to(self, device: torch.device | str) -> Self:
        self.pair_features.to(device)
        return super().to(device)

    def score_pairs(self, pairs: np.ndarray) -> np.ndarray:
        scores, size = np.empty(pairs.shape[1]), _PAIRS_AT_ONCE[self.device.type]
        for start in range(0, len(scores), _PAIRS_PER_BLOCK):
            block = pairs[:, start : start + _PAIRS_PER_BLOCK]
            ordered = np.stack([block.min(axis=0), block.max(axis=0)])  # (b, a) rounds as (a, b)
            inputs = self.pair_features.of_pairs(ordered), self._agreement.of_pairs(ordered)
            parts = zip(*(one.split(size, dim=-1) for one in inputs), strict=True)
            decoded = [self._exact_decoder.score(a.double(), b.double()) for a, b in parts]
            scores[start : start + _PAIRS_PER_BLOCK] = torch.cat(decoded).numpy(force=True)
        return scores

    def score_rows(self, nodes: np.ndarray, start: int = 0) -> Tensor:
        grid = self.pair_features.of_nodes(nodes, start)
        agreement = self._agreement.of_nodes(nodes, start)
        is_large = is_worth_compiling_rows(self.device, len(nodes), len(self.codes))
        is_standard = type(self.decoder) is PairDecoder  # a subclass decodes in its own way
        if is_large and is_standard and self.pair_features.is_standard:
            return self._compiled(grid, agreement).T
        scores, size = (
            torch.empty_like(agreement),
            _PAIRS_AT_ONCE[self.device.type] // len(nodes) + 1,
        )
        for top in range(0, len(scores), size):
            part = slice(top, top + size)
            inputs = torch.stack(
                [*self.pair_features.of_grid(grid, part), agreement[part]]
            ).flatten(1)
            if is_standard:
                decoded = self._folded_decoder.score(inputs)
            else:
                decoded = self._exact_decoder.score(inputs[:-1].double(), inputs[-1].double())
            scores[part] = decoded.view(-1, len(nodes))
        return scores.T

    def _compiled(self, grid: Grid, agreement: Tensor) -> Tensor:
        from cclib.models import kernels

        groups = *grid[:3], [*grid.likenesses, agreement], self._folded_decoder
        *arrays, decoder = (tuple(one.contiguous().numpy() for one in group) for group in groups)
        mixture = np.array(self.pair_features.hard_negatives.mixture, dtype=np.float32)
        return torch.from_numpy(kernels.decode_columns(*arrays, mixture, decoder))

    @cached_property
    def _agreement(self) -> Products:
        codes = torch.as_tensor(self.codes, device=self.device)
        return Products(codes, codes)

    @cached_property
    def _exact_decoder(self) -> PairDecoder:
        return copy.deepcopy(self.decoder).to(self.device, torch.float64)

    @cached_property
    def _folded_decoder(self) -> FoldedDecoder:
        return copy.deepcopy(self.decoder).to(self.device).folded()

    def arrays(self) -> Arrays:
        of_nodes = vars(self.pair_features.node_features)
        return (
            {"adjacency": self.pair_features.adjacency, "codes": self.codes}
            | {name: array for name, array in of_nodes.items() if array is not None}
            | {name: weight.numpy() for name, weight in self.decoder.state_dict().items()}
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        decoder = PairDecoder(len(arrays["centre"]), len(arrays["hidden_bias"]), torch.Generator())
        decoder.load_state_dict({key: torch.tensor(arrays[key]) for key in decoder.state_dict()})
        of_nodes = {key: arrays[key] for key in NodeFeatures.__annotations__ if key in arrays}
        sizes = {one.shape[0] for one in (*of_nodes.values(), arrays["codes"], arrays["adjacency"])}
        if len(sizes) > 1:  # compiled loops trust the sizes
            raise ValueError("its arrays disagree about the number of nodes")
        return cls(cls._pair_features(arrays, NodeFeatures(**of_nodes)), arrays["codes"], decoder)

    @staticmethod
    def _pair_features(arrays: Arrays, node_features: NodeFeatures) -> PairFeatures:
        return PairFeatures(arrays["adjacency"], node_features, Components())
