"""Measures of how good a model is, on plain arrays."""

from cclib.metrics.disentanglement import (
    DCI,
    beta_vae_score,
    dci,
    factor_vae_score,
    mig,
    modularity,
    rank_correlations,
    sap,
    udr,
)
from cclib.metrics.few_shot import episode_accuracies, sparse_accuracies
from cclib.metrics.links import (
    Interval,
    auc,
    average_precision,
    hits_at_k,
    link_ranks,
    mean_interval,
    mrr,
)
from cclib.metrics.molecules import (
    molecule_properties,
    property_distances,
    sample_scores,
    similarities,
)
from cclib.metrics.structure import Matching, match_concepts, recovery_scores, shd

__all__ = [
    "DCI",
    "Interval",
    "Matching",
    "auc",
    "average_precision",
    "beta_vae_score",
    "dci",
    "episode_accuracies",
    "factor_vae_score",
    "hits_at_k",
    "link_ranks",
    "match_concepts",
    "mean_interval",
    "mig",
    "modularity",
    "molecule_properties",
    "mrr",
    "property_distances",
    "rank_correlations",
    "recovery_scores",
    "sample_scores",
    "sap",
    "shd",
    "similarities",
    "sparse_accuracies",
    "udr",
]
