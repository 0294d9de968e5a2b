"""Graphs on named nodes, with two cyclic factors and three numbers of content."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from cclib._arguments import Seed, check_choice, check_count, make_rng

RING_NODES, TORUS_SIDE = 24, 6
LARGEST_STEP = 1 / RING_NODES


class CyclicGraphs(NamedTuple):
    """Graphs of one family, known by what makes them. Any number of graphs can be drawn from each.

    Attributes:
        family: ``ring`` or ``torus``.
        angles: The two cyclic factors of each, in turns.
        content: Three more numbers for each, from −1 to 1, which no turn changes.
    """

    family: str
    angles: np.ndarray
    content: np.ndarray

    def turned(self, by: ArrayLike) -> "CyclicGraphs":
        """Return the same content at other angles."""
        return self._replace(angles=(self.angles + np.asarray(by)) % 1)

    def probabilities(self) -> np.ndarray:
        """Return the true probability of each link, in the shape (graphs, nodes, nodes)."""
        chances = expit(FAMILIES[self.family](self.angles.astype("f4"), self.content.astype("f4")))
        return chances * ~np.eye(chances.shape[1], dtype=bool)

    def draw(self, random_state: Seed = None) -> np.ndarray:
        """Return an adjacency matrix for each, with all its links drawn independently."""
        chances = self.probabilities()
        upper = np.triu(make_rng(random_state).random(chances.shape, dtype="f4") < chances)
        return upper | upper.swapaxes(1, 2)


def cyclic_graphs(family: str, count: int, *, random_state: Seed = None) -> CyclicGraphs:
    """Draw uniform angles and content.

    Args:
        family: In ``ring``, 24 nodes stand in a circle. One factor is where a small community
            lies, and the other where the hubs do. In ``torus``, 36 nodes stand in a grid that wraps
            round both ways, and link mostly to near ones. The factors are the two coordinates of a
            busy spot. The content is the density, and the strengths or the spot's two widths.
        count: The number of graphs.
        random_state: The seed.
    """
    check_choice("family", family, FAMILIES)
    check_count("count", count)
    rng = make_rng(random_state)
    return CyclicGraphs(family, rng.random((count, 2)), rng.uniform(-1, 1, (count, 3)))


def small_steps(count: int, *, random_state: Seed = None) -> np.ndarray:
    """Draw turns that each move one of the two factors, by up to a 24th of a circle either way."""
    rng = make_rng(random_state)
    sizes = rng.uniform(-LARGEST_STEP, LARGEST_STEP, (count, 1))
    return sizes * np.eye(2)[rng.integers(2, size=count)]


def _ring(angles: np.ndarray, content: np.ndarray) -> np.ndarray:
    places = np.arange(RING_NODES, dtype="f4") / RING_NODES
    nearness = np.cos(2 * np.pi * (places - angles.T[..., None]))
    side, hub = np.tanh(2.5 * (nearness[0] - 0.4)), np.exp(3 * (nearness[1] - 1))
    density, bond, pull = content.T[..., None, None]
    together = side[:, None] * side[..., None]
    return -3.4 + 0.8 * density + (2.6 + 0.7 * bond) * together + (4.5 + 1.2 * pull) * _sums(hub)


def _torus(angles: np.ndarray, content: np.ndarray) -> np.ndarray:
    places = np.indices((TORUS_SIDE, TORUS_SIDE), dtype="f4").reshape(2, -1).T / TORUS_SIDE
    apart = (np.sin(np.pi * (places - places[:, None])) ** 2).sum(axis=2)
    from_spot = np.sin(np.pi * (places - angles[:, None])) ** 2
    busy = np.exp(-(from_spot * (2 + 0.8 * content[:, None, 1:])).sum(axis=2))
    return -2.5 + 0.7 * content[:, :1, None] + 6 * _sums(busy) - 3 * apart


def _sums(of_nodes: np.ndarray) -> np.ndarray:
    return of_nodes[:, None] + of_nodes[..., None]


FAMILIES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "ring": _ring,
    "torus": _torus,
}
