from itertools import islice

import pytest
import torch

from cclib import load_results
from cclib.data import factor_graphs
from cclib.experiments import check_against_stored
from cclib.experiments.studies import disentanglement
from cclib.experiments.studies.released_lie_vae import ReleasedLieVAE, dense
from cclib.training import seeded_globally


def test_the_design_is_whole_and_reads_no_hand_made_input():
    design = load_results("disentanglement").query("in_design")
    cells = design.groupby(["dataset", "model", "basis", "schedule"])["seed"].nunique()
    assert cells.tolist() == [5] * 16 and set(design["inputs"]) == {"raw"}
    assert design[["untrained_dci", "udr"]].notna().all(axis=None)


def test_the_choice_by_udr_reads_no_score_that_needs_the_factors():
    rows = load_results("disentanglement")
    blind = rows[["dataset", "model", "basis", "schedule", "in_design", "udr"]]
    picked = disentanglement.chosen(blind, "udr")
    assert len(picked) == 2 * 2 * 5
    flipped = disentanglement.chosen(blind.assign(udr=-blind["udr"]), "udr")
    assert flipped.index.intersection(picked.index).empty


def test_the_released_configuration_learns_and_gives_a_graph_a_code_of_its_own():
    x, links = dense(factor_graphs("watts-strogatz", 8, random_state=0)[0])
    with seeded_globally(torch.Generator().manual_seed(0)):
        model = ReleasedLieVAE(x.shape[2])
        first, *_, last = islice(model.epochs((x, links)), 25)
        (z, t), (_, alone) = model.codes((x, links)), model.codes((x[:1], links[:1]))
    assert last < 0.95 * first and (z.shape, t.shape) == ((8, 49), (8, 3))
    assert alone[0] == pytest.approx(t[0], abs=1e-5)


@pytest.mark.slow
def test_the_true_factors_score_as_perfect_and_an_idle_leak_is_not_counted_as_active():
    _, factors = factor_graphs("erdos-renyi", 900, random_state=0)
    scaled = (factors / factors.std()).to_numpy()
    whole, leaking = (disentanglement.score(scaled * [c, 1, 1], factors) for c in (1, 0.01))
    assert min(whole[name] for name in disentanglement.HEADINGS) > 0.94 and whole["active"] == 3
    assert leaking["dci"] == pytest.approx(whole["dci"]) and leaking["active"] == 2
    assert max(leaking["dci_active"], leaking["factor_vae"], leaking["correlation_0"]) < 0.75


def test_an_untrained_model_does_not_pass_for_a_trained_one():
    rows = load_results("disentanglement").query("model == 'lie-vae' and inputs == 'profile'")
    with pytest.raises(AssertionError, match="mig is"):
        check_against_stored("disentanglement", rows.assign(mig=rows["untrained_mig"]))
