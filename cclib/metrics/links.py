"""Link-prediction metrics: against sampled non-links (AUC, AP), and against all (MRR, Hits@k).

`mean_interval` says how far a mean over splits can be trusted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse, stats
from sklearn.metrics import auc as area_under
from sklearn.metrics import average_precision_score, roc_curve
from torch import Tensor

from cclib._arguments import check_count
from cclib._threads import for_each

_SCORES_PER_BLOCK = 3_000_000
_SCORES_IN_CACHE, _LEAST_ROWS = 400_000, 64


def auc(link_scores: ArrayLike, non_link_scores: ArrayLike) -> float:
    """Return the chance that a link outscores a non-link. A tie counts half."""
    # This is roc_auc_score without its inspection of the labels, which takes most of its time.
    false_shares, true_shares, _ = roc_curve(*_labelled(link_scores, non_link_scores))
    return float(area_under(false_shares, true_shares))


def average_precision(link_scores: ArrayLike, non_link_scores: ArrayLike) -> float:
    """Return the mean, over links, of the share of links among pairs that score as high."""
    return float(average_precision_score(*_labelled(link_scores, non_link_scores)))


def link_ranks(
    score_rows: Callable[[np.ndarray], ArrayLike],
    links: ArrayLike,
    adjacency: sparse.sparray,
    *,
    threads: int = 1,
) -> np.ndarray:
    """Rank each link, from each of its two ends, against all the non-links of that end.

    Args:
        score_rows: Maps b node positions to their (b, nodes) scores with every node. It is
            called on blocks, so memory stays bounded. A tensor is ranked on its own device.
        links: (2, m) positions of the held-out links.
        adjacency: All true links, held-out ones included. None of them counts against a link.
        threads: How many calls of ``score_rows`` may run at once.

    Returns:
        A (2m, 2) array of the best and the worst rank that a link could take among the non-links
        that it ties with. Rank 1 is the top. The first m rows look from ``links[0]``.
    """
    links, known = np.asarray(links), sparse.csr_array(adjacency)
    ends, partners = np.concatenate([links, links[::-1]], axis=1)
    by_end = np.argsort(ends, kind="stable")  # so that an end of many links is scored once
    firsts = np.flatnonzero(np.diff(ends[by_end], prepend=-1))[:: rows_per_block(known.shape[0])]
    found = [np.empty((0, 2), dtype=np.int64)]

    def rank(group: np.ndarray) -> np.ndarray:
        return _ranks(score_rows, ends[group], partners[group], known)

    for_each(rank, np.split(by_end, firsts)[1:], found.append, threads)
    return np.concatenate(found)[np.argsort(by_end)]


def _ranks(
    score_rows: Callable[[np.ndarray], ArrayLike],
    ends: np.ndarray,
    partners: np.ndarray,
    known: sparse.csr_array,
) -> np.ndarray:
    nodes, row_of = np.unique(ends, return_inverse=True)
    given = score_rows(nodes)
    if not isinstance(given, Tensor):
        given = torch.from_numpy(np.array(given, dtype=float))
    given = check_finite(given)
    kind = given.dtype if given.dtype == torch.float32 else torch.float64
    scores = given.to(kind, copy=True, memory_format=torch.contiguous_format)
    rows, columns = torch.as_tensor(np.stack([row_of, partners]), device=scores.device)
    own = scores[rows, columns, None]
    hide_known(scores, nodes, known)
    size = rows_per_block(known.shape[0])
    parts = zip(rows.split(size), own.split(size), strict=True)
    above, level_too = torch.cat([_count_above(scores, *part) for part in parts], dim=1)
    level_too -= (scores[rows, columns] > -np.inf).long()  # a link is no rival to itself
    return 1 + torch.stack([above, level_too], dim=1).numpy(force=True)


def _count_above(scores: Tensor, rows: Tensor, bars: Tensor) -> Tensor:
    """Count in each of some rows the scores above its bar, and those at or above it."""
    # Compared in place, since adding up floats is several times quicker than adding up booleans.
    above, level_too = scores.index_select(0, rows), scores.index_select(0, rows)
    return torch.stack([above.gt_(bars).sum(dim=1), level_too.ge_(bars).sum(dim=1)]).long()


def hide_known(scores: Tensor, nodes: np.ndarray, known: sparse.csr_array, start: int = 0) -> None:
    """In some nodes' rows, which begin at ``start``, put −∞ for known pairs and the node itself."""
    pairs = np.hstack([known[nodes].nonzero(), [np.arange(len(nodes)), nodes]])
    rows, columns = torch.as_tensor(pairs[:, pairs[1] >= start], device=scores.device)
    scores[rows, columns - start] = -np.inf


def rows_per_block(num_nodes: int) -> int:
    """Return how many nodes to score against all the others at once."""
    wanted = max(_SCORES_IN_CACHE // num_nodes, _LEAST_ROWS)  # they share each pass over the graph
    return max(1, min(wanted, _SCORES_PER_BLOCK // num_nodes))


def check_finite(scores: Tensor) -> Tensor:
    """Return scores that can be ranked. A NaN or an infinity would show in their extremes."""
    if not (scores.amin().isfinite() and scores.amax().isfinite()):
        raise ValueError("Cannot rank scores that are NaN or infinite.")
    return scores


def mrr(ranks: ArrayLike) -> float:
    """Return the mean reciprocal rank, as expected when ties are broken at random.

    ``ranks`` comes from `link_ranks`, or is a flat list of ranks without ties.
    """
    best, worst = _rank_bounds(ranks)
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, worst.max() + 1))])
    return float(np.mean((harmonic[worst] - harmonic[best - 1]) / (worst - best + 1)))


def hits_at_k(ranks: ArrayLike, k: int) -> float:
    """Return the share of links ranked in the top ``k``, with ``ranks`` and ties as in `mrr`."""
    check_count("k", k)
    best, worst = _rank_bounds(ranks)
    return float(np.mean(np.clip((k - best + 1) / (worst - best + 1), 0, 1)))


class Interval(NamedTuple):
    """A mean and the half-width of its 95% interval. Prints as ``0.910 ± 0.012``."""

    mean: float
    margin: float

    def __str__(self) -> str:
        return f"{self.mean:z.3f} ± {self.margin:.3f}"


def mean_interval(values: ArrayLike) -> Interval:
    """Return the mean with its 95% Student's t interval. One value has a NaN margin."""
    sample = np.asarray(values, dtype=float)
    margin = stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample) if len(sample) > 1 else np.nan
    return Interval(float(sample.mean()), float(margin))


def _labelled(link_scores: ArrayLike, non_link_scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    groups = [np.asarray(link_scores, dtype=float), np.asarray(non_link_scores, dtype=float)]
    if not all(len(group) for group in groups):
        raise ValueError("Scoring needs at least one link and one non-link.")
    return np.repeat([1, 0], [len(group) for group in groups]), np.concatenate(groups)


def _rank_bounds(ranks: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    bounds = np.asarray(ranks)
    if not bounds.size or bounds.min() < 1 or (bounds % 1).any():
        raise ValueError("ranks must hold at least one rank, each a whole number from 1 up.")
    if bounds.ndim == 1:
        bounds = np.column_stack([bounds, bounds])
    best, worst = bounds.astype(np.int64).T
    return best, worst
