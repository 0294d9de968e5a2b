from contextlib import nullcontext

import numpy as np
import pytest
import torch

from cclib import split_edges
from cclib.metrics import auc
from cclib.models import CCVGAE, VGAE, SparseGraph
from cclib.training import resolve_device, train
from tests.devices import pretend_gpu
from tests.graphs import seeded


def test_the_history_has_each_epoch_and_term_and_the_loss_falls(club):
    result = train(CCVGAE(11, generator=seeded()), SparseGraph(club), epochs=60, random_state=0)
    history = result.history
    assert list(history.index) == list(range(1, 61)) and result.best_epoch == 60
    assert list(history) == ["loss", "recon", "kl", "dag", "mse"]
    assert history["loss"].iloc[-10:].mean() < history["loss"].iloc[:10].mean() / 1.5


def test_validation_restores_the_best_epoch_and_does_not_steer_training(dataset):
    split = split_edges(dataset("texas"), random_state=0)
    graph = SparseGraph(split.train)
    model, stopped = (VGAE(graph.num_features, generator=seeded()) for _ in range(2))
    result = train(model, graph, epochs=45, validation=split.validation, random_state=0)
    checked = result.history["validation_auc"].dropna()
    assert list(checked.index) == [*range(1, 11), 20, 30, 40, 45]
    assert result.best_epoch == checked.idxmax() < 45

    train(stopped, graph, epochs=result.best_epoch, random_state=0)
    codes = model.embed(graph).detach()
    assert torch.equal(codes, stopped.embed(graph))
    pairs = split.validation.links, split.validation.non_links
    assert auc(*(model.decode(codes, group) for group in pairs)) == checked.max()


class BreaksAt(VGAE):
    def __init__(self, epoch):
        super().__init__(11)
        self.epochs_left = epoch

    def kl_loss(self, mean, log_std):
        self.epochs_left -= 1
        return super().kl_loss(mean, log_std) * (1 if self.epochs_left > 0 else np.inf)


@pytest.mark.parametrize("epoch", [1, 14, 23])
def test_a_non_finite_loss_names_its_first_epoch_and_term(club, epoch):
    with pytest.raises(
        FloatingPointError, match=f"epoch {epoch}: non-finite values in loss, kl\\."
    ):
        train(BreaksAt(epoch), SparseGraph(club), epochs=23)


def test_a_last_step_that_ruins_the_weights_is_caught(club):
    with pytest.raises(FloatingPointError, match=r"node codes.*learning_rate"):
        train(VGAE(11), SparseGraph(club), epochs=1, learning_rate=1e30)


def test_a_singular_causal_layer_is_reported_as_divergence(club):
    model = CCVGAE(11, latent_dim=2)
    model.causal.load_state_dict({"weight": torch.tensor([[0.0, 1], [1, 0]])})
    with pytest.raises(FloatingPointError, match="epoch 1"):
        train(model, SparseGraph(club))


@pytest.mark.parametrize("expected", ["cuda", "cpu"])
def test_auto_takes_cuda_where_there_is_one(monkeypatch, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pretend_gpu() if expected == "cuda" else nullcontext():
        assert resolve_device("auto").type == expected
