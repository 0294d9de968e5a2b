"""Layers and penalties that the models are built from."""

from cclib.nn.causal import CausalLayer, acyclicity, prune_to_dag
from cclib.nn.gcn import FeatureDecoder, GaussianEncoder
from cclib.nn.lie import (
    LieCausalLayer,
    LieLayer,
    arrow_basis,
    commutator_penalty,
    corner_basis,
    distance_from_linear,
    hessian_penalty,
    stretch_basis,
)
from cclib.nn.sparse import SparseMatrix

__all__ = [
    "CausalLayer",
    "FeatureDecoder",
    "GaussianEncoder",
    "LieCausalLayer",
    "LieLayer",
    "SparseMatrix",
    "acyclicity",
    "arrow_basis",
    "commutator_penalty",
    "corner_basis",
    "distance_from_linear",
    "hessian_penalty",
    "prune_to_dag",
    "stretch_basis",
]
