"""How far to trust a predictor on one graph: held-out scores, beside chance and the heuristics."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats
from sklearn.base import clone

from cclib._arguments import check_count, make_rng
from cclib.data.graph import GraphLike, as_graph
from cclib.data.pairs import Candidates
from cclib.data.split import EdgeSplit, UntestableError, split_edges
from cclib.estimators.link_predictor import LinkPredictor
from cclib.estimators.ranking import search_among
from cclib.metrics import links as link_metrics
from cclib.registry import BIPARTITE_HEURISTICS, HEURISTICS, name_of

if TYPE_CHECKING:
    from torch_geometric.data import Data

__all__ = ["Hits", "TrustReport", "trust_report"]

MAX_CHECKED_TOP = 10_000
SIGNIFICANCE = 0.005

MAX_RANKED_PAIRS = 50_000_000
NEAR_CHANCE_AUC = 0.6
FEW_LINKS = 100


@dataclass(frozen=True)
class Hits:
    """The held-out links in a list of pairs.

    Attributes:
        count: How many there are.
        top: The length of the list.
        chance: How many a list drawn at random would have, on average.
    """

    count: int
    top: int
    chance: float

    @property
    def interval(self) -> tuple[int, int]:
        """The 95% Clopper–Pearson interval of the count, which takes the pairs as independent."""
        low, high = stats.binomtest(self.count, self.top).proportion_ci()
        return round(low * self.top), round(high * self.top)

    @property
    def beats_chance(self) -> bool:
        """Whether under one random list in 200 would have so many."""
        return stats.binom.sf(self.count - 1, self.top, self.chance / self.top) < SIGNIFICANCE


class HitCounter:
    """Counts hits for any number of predictors that were fitted on one split's training graph."""

    def __init__(self, split: EdgeSplit, top: int) -> None:
        self._size, self._top = split.train.num_nodes, top
        self._held_out = [
            self._numbers(one.links.numpy()) for one in (split.validation, split.test)
        ]
        candidates = Candidates(split.train, split.test.nodes)
        self._num_candidates = len(candidates)
        self._search = search_among(candidates, top + max(map(len, self._held_out)))

    def __call__(self, predictor: LinkPredictor) -> tuple[Hits, Hits]:
        """Return the hits among validation links, and among test links."""
        ranked = self._numbers(self._search(predictor.placed_scorer())[0])
        validation, test = self._held_out
        return self._hits(ranked, validation, test), self._hits(ranked, test, validation)

    def _hits(self, ranked: np.ndarray, wanted: np.ndarray, others: np.ndarray) -> Hits:
        # The other held-out links are neither hits nor misses.
        listed = ranked[~np.isin(ranked, others)][: self._top]
        chance = len(listed) * len(wanted) / (self._num_candidates - len(others))
        return Hits(int(np.isin(listed, wanted).sum()), len(listed), chance)

    def _numbers(self, pairs: np.ndarray) -> np.ndarray:
        return pairs.min(axis=0) * self._size + pairs.max(axis=0)


def top_to_check(graph: Data, asked: int | None = None) -> int:
    """Return the length of list to check: by default as many as a split tests, from 10 to 100."""
    return min(asked, MAX_CHECKED_TOP) if asked else min(max(graph.num_edges // 2 // 10, 10), 100)


@dataclass(frozen=True)
class TrustReport:
    """The result of `trust_report`. It prints as a few lines, with any warnings.

    Attributes:
        model: The model's name.
        scores: Its ``auc``, ``ap``, ``mrr`` and ``hits@10`` on the held-out links.
        heuristic: The heuristic, other than the model, with the best validation AUC.
        heuristic_scores: Its scores on the same held-out links.
        num_links: How many links were held out for these scores.
        num_ranked: How many of them were ranked, for ``mrr`` and ``hits@10``.
        hits: Those of the links that are among the model's top pairs.
        top_heuristic: The heuristic with the most validation links at the top of its list.
        top_heuristic_hits: Its hits among the same held-out links.
    """

    model: str
    scores: dict[str, float]
    heuristic: str
    heuristic_scores: dict[str, float]
    num_links: int
    num_ranked: int
    hits: Hits
    top_heuristic: str
    top_heuristic_hits: Hits

    def __str__(self) -> str:
        ranked = (
            f" (MRR on {self.num_ranked:,} of them)" if self.num_ranked < self.num_links else ""
        )
        lines = [
            f"Of the top {self.hits.top:,} pairs of {self.model}, the number of held-out links was "
            f"{_with_interval(self.hits)}.",
            f"  Chance gives {chance_text(self.hits.chance)}. The best heuristic at the top, "
            f"{self.top_heuristic}, had {_with_interval(self.top_heuristic_hits)}.",
            f"Checked on {self.num_links:,} held-out links{ranked}: "
            f"{self.model} has {_auc_and_mrr(self.scores)}; "
            f"the best heuristic, {self.heuristic}, has {_auc_and_mrr(self.heuristic_scores)}.",
            *self._warnings(),
            *chance_cautions(self.model, self.hits, self.scores["auc"], self.num_links),
        ]
        if self.num_ranked < FEW_LINKS:
            lines.append(
                "Caution: with so few links to check, another split could score quite differently. "
                "`cclib evaluate` averages over several."
            )
        return "\n".join(lines)

    def _warnings(self) -> list[str]:
        """Name a heuristic that wins, unless it too may only have been lucky."""
        lines, theirs = [], self.top_heuristic_hits
        if theirs.count > self.hits.count and theirs.beats_chance:
            advice = "The gap is within the interval."
            if theirs.count > self.hits.interval[1]:
                advice = f"Consider the model {self.top_heuristic} instead."
            lines.append(f"Warning: {self.top_heuristic} beats {self.model} on hits. {advice}")
        # Compare as printed, so that no warning is about two figures that look the same.
        lost = [
            key.upper()
            for key in ("auc", "mrr")
            if round(self.heuristic_scores[key], 3) > round(self.scores[key], 3)
        ]
        if lost and _auc_beats_chance(self.heuristic_scores["auc"], self.num_links):
            advice = f"Consider the model {self.heuristic} instead."
            if "MRR" not in lost:
                advice = "It does not on MRR, which says more about the top of the list."
            measures = " and ".join(lost)
            lines.append(f"Warning: {self.heuristic} beats {self.model} on {measures}. {advice}")
        return lines


def trust_report(
    predictor: LinkPredictor, graph: GraphLike, *, top: int | None = None
) -> TrustReport | None:
    """Score a copy of a predictor, and the best heuristics, on links that all were denied.

    The copy is fitted on 85% of the links just as ``predictor.fit(graph)`` fits on all of them:
    validation links choose the heuristics, but no epoch. The predictor itself is not changed.
    Only pairs whose nodes both keep a training link are tested; see `cclib.split_edges`.

    Args:
        predictor: Fitted or not. Its ``random_state`` also seeds the split.
        graph: The whole graph.
        top: The length of the list whose hits are counted, up to 10,000. By default a tenth of
            the links, from 10 to 100.

    Returns:
        The report, or None if the graph has too few links or non-links to hold any out.
    """
    if top is not None:
        check_count("top", top)
    graph, model = as_graph(graph), clone(predictor)
    try:
        split = split_edges(graph, cold_start=False, random_state=make_rng(model.random_state))
    except UntestableError:
        return None
    model.fit(split.train)
    num_links = split.test.links.shape[1]
    num_ranked = min(num_links, affordable_ranks(graph.num_nodes))
    count_hits = HitCounter(split, top_to_check(graph, top))
    # The heuristics come first, so that their memory is free again when the model scores.
    of_heuristics = _best_heuristics(model, split, count_hits, num_ranked)
    return TrustReport(
        model=name_of(model.model),
        scores=model.evaluate(split.test, max_ranked=num_ranked),
        num_links=num_links,
        num_ranked=num_ranked,
        hits=count_hits(model)[1],
        **of_heuristics,
    )


def _best_heuristics(
    model: LinkPredictor, split: EdgeSplit, count_hits: HitCounter, num_ranked: int
) -> dict[str, Any]:
    """Return a report's four fields about the heuristics, which validation links choose."""
    pairs = split.validation.links.numpy(), split.validation.non_links.numpy()
    names = [name for name in heuristics_for(split.train) if name != model.model]
    aucs: dict[str, float] = {}
    hits = {}
    for name in names:
        baseline = LinkPredictor(name, device=model.device).fit(split.train)
        aucs[name] = link_metrics.auc(*map(baseline.placed_scorer().score_pairs, pairs))
        hits[name] = count_hits(baseline)
        if name == max(aucs, key=aucs.__getitem__):
            leader = baseline
    best_at_top = max(names, key=lambda name: (hits[name][0].count, aucs[name]))
    return {
        "heuristic": leader.model,
        "heuristic_scores": leader.evaluate(split.test, max_ranked=num_ranked),
        "top_heuristic": best_at_top,
        "top_heuristic_hits": hits[best_at_top][1],
    }


def chance_cautions(model: str, hits: Hits, auc: float, num_links: int) -> list[str]:
    """Return a caution, unless both the hits and the AUC on so many links are beyond chance."""
    overall = _auc_beats_chance(auc, num_links)
    if overall and hits.beats_chance:
        return []
    if overall:
        return [f"Caution: despite its AUC, the top of {model}'s list cannot be told from chance."]
    if hits.beats_chance:
        return [f"Caution: below the top of its list, {model} is near chance, whose AUC is 0.5."]
    return [
        f"Caution: {model} cannot be told from chance, whose AUC is 0.5, "
        "so its predictions may mean nothing."
    ]


def chance_text(hits: float) -> str:
    """Write the hits of a random list, which are often a small fraction of one."""
    return "under 0.01" if hits < 0.01 else f"{hits:,.2f}"


def heuristics_for(graph: Data) -> list[str]:
    """Return the names of the heuristics that can tell this graph's pairs apart."""
    names = (
        [*BIPARTITE_HEURISTICS, "degree", "feature-cosine"] if "bipartite" in graph else HEURISTICS
    )
    return [name for name in names if name != "feature-cosine" or graph.x is not None]


def affordable_ranks(num_nodes: int) -> int:
    """Return how many links to rank, when each end of each is scored against every node."""
    return max(1, MAX_RANKED_PAIRS // (2 * num_nodes))


def _auc_beats_chance(auc: float, num_links: int) -> bool:
    """Apply the Mann–Whitney test, for as many non-links as links."""
    spread = math.sqrt((2 * num_links + 1) / 12) / num_links
    return auc >= NEAR_CHANCE_AUC and stats.norm.sf(auc, 0.5, spread) < SIGNIFICANCE


def _with_interval(hits: Hits) -> str:
    low, high = hits.interval
    return f"{hits.count:,} (95% interval {low:,} to {high:,})"


def _auc_and_mrr(scores: dict[str, float]) -> str:
    return f"AUC {scores['auc']:.3f} and MRR {scores['mrr']:.3f}"
