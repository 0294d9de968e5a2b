import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import mannwhitneyu, rankdata, ttest_1samp
from sklearn.metrics import roc_auc_score

from cclib.metrics import (
    Interval,
    auc,
    average_precision,
    hits_at_k,
    link_ranks,
    mean_interval,
    mrr,
)
from tests.graphs import small_graphs

tied_scores = st.lists(st.integers(0, 4), min_size=1, max_size=12)


@given(tied_scores, tied_scores)
def test_auc_and_ap_follow_their_definitions(positive, negative):
    wins = mannwhitneyu(positive, negative).statistic
    assert auc(positive, negative) == pytest.approx(wins / len(positive) / len(negative))
    precisions = [
        sum(s >= own for s in positive) / sum(s >= own for s in positive + negative)
        for own in positive
    ]
    assert average_precision(positive, negative) == pytest.approx(np.mean(precisions))


@given(small_graphs(min_links=1), st.integers(0, 99))
def test_ranks_equal_scipys_among_each_ends_non_links(graph, seed):
    scores = np.random.default_rng(seed).integers(3, size=(len(graph), len(graph)))
    held_out = list(graph.edges)[::2]
    expected = []
    for a, b in held_out + [(b, a) for a, b in held_out]:
        field = scores[a, [b, *nx.non_neighbors(graph, a)]]
        expected.append([rankdata(-field, method)[0] for method in ("min", "max")])
    ranks = link_ranks(scores.__getitem__, np.array(held_out).T, nx.adjacency_matrix(graph))
    assert ranks.tolist() == expected


def test_a_large_graph_is_ranked_a_block_of_rows_at_a_time():
    nodes, blocks = 100_000, []
    held_out = np.random.default_rng(0).permutation(nodes)[:150].reshape(2, -1)

    def score_rows(rows):
        blocks.append(len(rows))
        return np.tile(-np.arange(nodes), (len(rows), 1))  # the lower its number, the better

    ranks = link_ranks(score_rows, held_out, sparse.csr_array((nodes, nodes)), threads=2)
    ends, partners = np.hstack([held_out, held_out[::-1]])
    assert (np.where(ends < partners, partners, partners + 1) == ranks.T).all()
    assert max(blocks) < sum(blocks) == 150


def test_rows_may_be_lists_and_keep_their_precision():
    ranks = link_ranks(lambda nodes: [[1, 1 + 1e-12, 1]] * len(nodes), [[0], [1]], np.zeros((3, 3)))
    assert ranks.tolist() == [[1, 1], [1, 2]]


def test_ranks_without_ties_by_hand():
    assert mrr([1, 2, 4]) == pytest.approx(7 / 12)
    assert [hits_at_k([1, 2, 4], k) for k in (1, 3, 4)] == pytest.approx([1 / 3, 2 / 3, 1])


@pytest.mark.parametrize(("best", "worst"), [(1, 1), (1, 3), (3, 9), (9, 9)])
def test_a_tie_scores_the_mean_over_its_places(best, worst):
    places = np.arange(best, worst + 1)
    assert mrr([[best, worst]]) == pytest.approx(np.mean(1 / places))
    assert hits_at_k([[best, worst]], 4) == pytest.approx(np.mean(places <= 4))


def test_what_cannot_be_scored_is_refused():
    path = nx.adjacency_matrix(nx.path_graph(3))
    for call, message in [
        (lambda: auc([], [1]), "at least one link"),
        (lambda: auc([np.nan], [1]), "NaN"),
        (lambda: mrr([]), "at least one rank"),
        (lambda: mrr([0]), "from 1 up"),
        (lambda: hits_at_k([1], 0), "k must be"),
        (lambda: link_ranks(lambda n: np.full((len(n), 3), np.nan), [[0], [1]], path), "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_auc_is_scikit_learns_to_the_last_digit_and_refuses_what_it_refuses():
    scores = np.random.default_rng(0).normal(size=500).round(1)
    assert auc(scores[:200], scores[200:]) == roc_auc_score(np.arange(500) < 200, scores)
    for bad in np.nan, np.inf:
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            auc([bad, 1], [0])


def test_the_interval_is_scipys():
    values = [0.91, 0.88, 0.93, 0.9, 0.92]
    mean, margin = mean_interval(values)
    assert (mean - margin, mean + margin) == pytest.approx(
        ttest_1samp(values, 0).confidence_interval()
    )


def test_one_value_has_no_margin():
    assert np.isnan(mean_interval([0.5]).margin)


def test_printing_has_no_negative_zero():
    assert str(Interval(-0.0001, 0.0123)) == "0.000 ± 0.012"
