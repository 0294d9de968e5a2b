import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import logm

from cclib.data import random_dag
from cclib.nn import (
    CausalLayer,
    LieCausalLayer,
    LieLayer,
    acyclicity,
    arrow_basis,
    commutator_penalty,
    corner_basis,
    distance_from_linear,
    hessian_penalty,
    stretch_basis,
)
from cclib.nn.lie import exp_by_squaring, exp_of_2_by_2, whole_matrices
from cclib.theory.lie import commutators, exp_product
from cclib.theory.scm import simulate, total_effects
from tests.graphs import seeded

TURN, STRETCH = torch.tensor([[0.0, -1], [1, 0]]), torch.tensor([[1.0, 0], [0, 0]])


def test_the_layer_is_scipys_exponential_and_learns_its_basis():
    basis, t = torch.randn(3, 4, 4, generator=seeded()), torch.randn(5, 3, generator=seeded(1))
    layer = LieLayer(basis.double())
    expected = scipy.linalg.expm(np.einsum("nk,kij->nij", t.double(), basis.double()))
    np.testing.assert_allclose(layer(t.double()).detach(), expected, atol=1e-9)
    layer(t.double()).sum().backward()
    assert layer.basis.grad.all()


@given(st.integers(0, 1_000), st.integers(2, 4), st.integers(2, 5))
def test_a_commuting_basis_makes_the_exponential_a_product(seed, count, size):
    generator = seeded(seed)
    matrix = torch.randn(size, size, generator=generator, dtype=torch.float64) / size
    powers = torch.stack([matrix.matrix_power(n + 1) for n in range(count)])  # none is symmetric
    t = torch.rand(6, count, generator=generator, dtype=torch.float64)
    torch.testing.assert_close(LieLayer(powers)(t), exp_product(powers, t))
    assert commutator_penalty(powers) < 1e-20 < hessian_penalty(powers)


def test_a_basis_that_does_not_commute_is_no_product_and_is_punished():
    basis, t = torch.stack([TURN, STRETCH]), torch.ones(1, 2)
    assert (LieLayer(basis)(t) - exp_product(basis, t)).norm() > 0.5
    assert commutator_penalty(basis) == (2 + 2) / 4 and hessian_penalty(basis) == (1 + 1) / 4


def test_the_commutator_is_not_the_asymmetry_of_a_product():
    assert commutator_penalty(torch.stack([TURN, torch.eye(2)])) == 0
    up = torch.tensor([[0.0, 1], [0, 0]])  # both products with its transpose are symmetric
    assert commutator_penalty(torch.stack([up, up.T])) == 1


def test_a_matrix_is_not_punished_for_its_own_square():
    assert hessian_penalty(torch.stack([STRETCH, torch.eye(2) - STRETCH])) == 0


@pytest.mark.parametrize("count", [1, 2, 3, 8, 12, 16, 17, 36])
def test_the_corner_basis_gives_each_coordinate_an_entry_of_its_own(count):
    basis = corner_basis(count, seeded())
    clean = (basis > 0.25).float()
    assert (clean.sum(dim=(1, 2)) == 1).all() and clean.sum(dim=0).max() == 1
    assert not (clean[:, None] @ clean).any()
    assert (basis.shape[1] - 1) ** 2 // 4 < count  # one size less would not have room


def of_norm(norm, turning, count=20):
    """Return matrices of one spectral norm. Those of turns have exponentials that stay finite."""
    matrices = torch.randn(count, 8, 8, generator=seeded(), dtype=torch.float64)
    matrices = matrices - turning * matrices.mT
    return norm * matrices / torch.linalg.matrix_norm(matrices, 2, keepdim=True)


def relative_error(ours, expected):
    expected = torch.as_tensor(expected)
    return ((ours - expected).norm(dim=(-2, -1)) / expected.norm(dim=(-2, -1))).max().item()


@pytest.mark.parametrize("turning", [False, True])
@pytest.mark.parametrize(
    ("dtype", "norm", "error"),
    [
        (torch.float64, 1, 1e-12),
        (torch.float64, 10, 1e-8),
        (torch.float32, 0.01, 1e-6),
        (torch.float32, 5, 3e-6),
        (torch.float32, 50, 5e-5),
    ],
)
def test_squaring_gives_scipys_exponential_and_torchs_gradient(dtype, norm, error, turning):
    exact = of_norm(norm, turning).requires_grad_()
    slope = torch.randn(exact.shape, generator=seeded(1), dtype=torch.float64)
    (expected,) = torch.autograd.grad(torch.linalg.matrix_exp(exact), exact, slope)
    ours = exp_by_squaring(exact.to(dtype).view(4, 5, 8, 8)).flatten(0, 1)
    assert ours.dtype == dtype
    assert relative_error(ours, scipy.linalg.expm(exact.detach().numpy())) < error
    assert relative_error(torch.autograd.grad(ours, exact, slope.to(dtype))[0], expected) < error


def test_squaring_loses_accuracy_at_large_norms_as_documented():
    matrices = of_norm(200, turning=True)
    assert 1e-3 < relative_error(exp_by_squaring(matrices), scipy.linalg.expm(matrices)) < 2e-3


@pytest.mark.parametrize(("norm", "is_squared"), [(5, True), (1_000, False)])
def test_a_cpu_trains_by_squaring_only_where_that_is_accurate(norm, is_squared):
    layer, t = LieLayer(of_norm(norm, turning=True, count=1).float()), torch.ones(512, 1)
    elements = layer(t)
    assert torch.equal(elements, exp_by_squaring(t[..., None] * layer.basis)) == is_squared
    assert relative_error(elements, scipy.linalg.expm(layer.basis.detach().double())) < 1e-3


@given(st.integers(2, 7), st.integers(0, 99))
def test_every_dag_in_order_is_one_of_its_elements(size, seed):
    phi, layer = np.triu(random_dag(size, 1, seed)), LieCausalLayer(size)
    logarithm = logm(total_effects(phi)).real[np.triu_indices(size, 1)]
    layer.coordinates.data = torch.tensor(logarithm).float()
    np.testing.assert_allclose(layer.phi.detach(), phi, atol=1e-4)
    expected = simulate(phi, np.eye(size))
    np.testing.assert_allclose(layer(torch.eye(size)).detach(), expected, atol=1e-4)


def test_a_target_with_a_cycle_draws_the_plain_layer_into_one_and_never_this():
    target, cycles = torch.tensor([[1, 0.5], [0.5, 1]]), []
    for layer in CausalLayer(2), LieCausalLayer(2):
        optimiser = torch.optim.Adam(layer.parameters(), 0.05)
        for _ in range(60):
            optimiser.zero_grad()
            (layer(torch.eye(2)) - target).square().sum().backward()
            optimiser.step()
        assert layer.phi[0, 1] > 0.25
        cycles.append(acyclicity(layer.phi).item())
    assert cycles[0] > 0.001 and cycles[1] == 0


def test_two_arrows_fail_to_commute_just_when_they_chain():
    causes, effects = np.triu_indices(5, 1)
    chains = (effects[:, None] == causes) | (causes[:, None] == effects)
    np.testing.assert_array_equal(commutators(arrow_basis(5)).flatten(2).any(dim=2), chains)


@given(st.integers(0, 999), st.sampled_from([0, 1e-4, 0.08, 1, 4]))
def test_the_closed_form_and_its_gradient_are_scipys(seed, size):
    matrix, weights = np.random.default_rng(seed).normal(size=(2, 2, 2))
    ours = torch.tensor(size * matrix, requires_grad=True)
    result = exp_of_2_by_2(ours)
    (result * torch.tensor(weights)).sum().backward()
    expected, gradient = scipy.linalg.expm_frechet(size * matrix.T, weights)
    np.testing.assert_allclose(result.detach(), expected.T, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(ours.grad, gradient, rtol=1e-5, atol=1e-6)


def test_blocks_behave_as_the_whole_matrices_do():
    blocks = torch.randn(3, 4, 2, 2, generator=torch.Generator().manual_seed(0))
    whole, t = whole_matrices(blocks), torch.tensor([[0.5, -1, 0.2]])
    torch.testing.assert_close(whole_matrices(LieLayer(blocks)(t)), LieLayer(whole)(t))
    for measure in hessian_penalty, commutator_penalty, lambda b: distance_from_linear(b, t):
        assert float(measure(blocks)) == pytest.approx(float(measure(whole)), rel=1e-5)


def test_both_prepared_starts_escape_the_penalties_but_only_one_is_linear():
    t = torch.randn(500, 8, generator=torch.Generator().manual_seed(0))
    stretch, corner = (
        f(8, torch.Generator().manual_seed(0)) for f in (stretch_basis, corner_basis)
    )
    assert max(hessian_penalty(stretch), hessian_penalty(corner)) < 1e-3
    assert distance_from_linear(corner, t) < 0.06 and distance_from_linear(stretch, t) > 0.3
    by_hand = (np.e - 2) / (np.e - 1)
    assert distance_from_linear(torch.ones(1, 1, 1), torch.ones(1, 1)) == pytest.approx(by_hand)
