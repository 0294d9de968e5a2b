"""Every model under the pretend GPU: where it trains, when it waits, and what it saves.

The arithmetic is the CPU's, so results must be those of a fit on the CPU, up to rounding.
"""

import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.base import clone

from cclib import (
    ConceptDiscovery,
    GraphEmbedder,
    LinkPredictor,
    MetaLinkPredictor,
    MoleculeGenerator,
    fit_together,
    split_edges,
)
from cclib.data import as_graph, causal_family, causal_world, cyclic_graphs
from cclib.estimators import ranking
from cclib.experiments.studies.causes_as_symmetries import LieCCVGAE
from cclib.models import SparseGraph
from cclib.models.meta_graph import Example
from cclib.registry import META_MODELS, MOLECULE_MODELS, UNTRAINED, WHOLE_MODELS
from cclib.training import CHECK_EVERY, adapt, make_generator, train
from cclib.trust import trust_report
from tests.devices import pretend_gpu
from tests.graphs import meetings, seeded, sparse_features, two_camps
from tests.molecules import FAMILY
from tools.save_fixtures import OwnDecoder

EPOCHS = CHECK_EVERY + 3  # two of them follow no check
SMALL = {"hidden_dim": 8, "random_state": 0}


@pytest.fixture(autouse=True)
def no_real_gpu(monkeypatch):
    """Outside the pretence there is no GPU, even on a machine that has one."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture(scope="module")
def split():
    return split_edges(two_camps(9, 30), validation=0.2, test=0.2, random_state=0)


@pytest.fixture(scope="module")
def family():
    return [as_graph(two_camps(seed, 24)) for seed in range(4)]


def on_cpu(model):
    return clone(model).set_params(device="cpu")


def assert_only_checks_wait(gpu):
    assert gpu.trained_on == {"cuda"}
    assert gpu.steps[CHECK_EVERY : EPOCHS - 1] == [[], []]
    assert gpu.steps[-2:] == [[], []]  # the default model trains twice, its concepts first


def assert_close(ours, expected):
    np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["vgae", "ccvgae", "sig-vae", "dgae", "ccvgae-plus", "concept-vgae"]
)
def test_a_link_predictor(split, tmp_path, name):
    model, pairs = LinkPredictor(name, epochs=EPOCHS, depth=2, **SMALL), split.test.pairs
    with pretend_gpu() as gpu:
        model.fit(split.train, validation=split.validation)
        assert_only_checks_wait(gpu)
        scores, measures = model.decision_function(pairs), model.evaluate(split.test)
        model.save(tmp_path)
        pickled = pickle.dumps(model)

    for opened in type(model).load(tmp_path), pickle.loads(pickled):
        assert_close(opened.decision_function(pairs), scores)
        assert opened.evaluate(split.test) == pytest.approx(measures)
    twin = on_cpu(model).fit(split.train, validation=split.validation)
    assert_close(scores, twin.decision_function(pairs))


@pytest.mark.slow
@pytest.mark.parametrize("kinds", [1, 2])
@pytest.mark.parametrize("name", ["ccvgae-plus", "concept-vgae", "sig-vae", OwnDecoder, *UNTRAINED])
def test_scores_are_made_and_ranked_on_the_device(monkeypatch, name, kinds):
    graph = two_camps(0, 100) if kinds == 1 else nx.bipartite.random_graph(60, 40, 0.1, seed=0)
    graph = as_graph(graph)
    graph.x = sparse_features(100, 5)
    split = split_edges(graph, cold_start=False, random_state=0)
    model = LinkPredictor(name, epochs=3, device="cpu", **SMALL).fit(split.train)
    monkeypatch.setattr(ranking, "_SPARE", 5)

    def answers():
        lists = model.top_k(5), model.top_k(5, 0), model.top_k(1, each=True)
        return [*(top["score"] for top in lists), list(model.evaluate(split.test).values())]

    expected = answers()
    with pretend_gpu() as gpu:
        model.set_params(device="cuda")
        found = answers()
        assert model.placed_scorer().score_rows(np.arange(2)).is_cuda
        # A number for each link or for each pair that is kept, but never a block of 4,000 scores.
        assert 0 < gpu.largest_read < 1_000
        shortlisted = model.top_k(5, exact=False)["score"]
    for ours, theirs in zip(found, expected, strict=True):
        assert_close(ours, theirs)
    assert_close(shortlisted, model.top_k(5, exact=False)["score"])


@pytest.mark.slow
@pytest.mark.parametrize("two_kinds", [False, True])
def test_the_default_model_with_times(two_kinds):
    model, log = LinkPredictor(epochs=EPOCHS, **SMALL), meetings(two_kinds=two_kinds)
    with pretend_gpu() as gpu:
        model.fit(log)
        assert_only_checks_wait(gpu)
        scores = model.top_k(20)["score"]
    assert model.n_cuts_
    assert_close(scores, on_cpu(model).fit(log).top_k(20)["score"])


def test_a_decoder_that_keeps_its_last_loss_still_goes_to_the_device(split):
    class Keeping(OwnDecoder):
        def forward(self, graph, generator=None):
            terms = super().forward(graph, generator)
            self.last_loss = terms["loss"]
            return terms

    model = LinkPredictor(Keeping, epochs=2, **SMALL).fit(split.train)
    expected = model.top_k(3)["score"]
    with pretend_gpu() as gpu:
        assert_close(model.top_k(3)["score"], expected)
    assert gpu.largest_read


def test_a_report_on_the_cpu_leaves_the_gpu_alone(split):
    with pretend_gpu() as gpu:
        assert trust_report(LinkPredictor(epochs=2, device="cpu", **SMALL), split.train)
    assert gpu.waits == []


def test_a_gpu_that_cannot_run_a_kernel_is_passed_over_and_the_cause_is_told(split, monkeypatch):
    ones = torch.ones

    def ones_on_the_cpu_only(*size, device="cpu", **options):
        if str(device) == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nAdvice on debugging.")
        return ones(*size, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones_on_the_cpu_only)
    with pytest.warns(UserWarning, match=r"\(CUDA error: no kernel .* available\)\. Using the CPU"):
        assert len(LinkPredictor("degree").fit(split.train).top_k(3)) == 3
    with pytest.raises(ValueError, match=r"no kernel image.*Choose the device cpu"):
        LinkPredictor(device="cuda").fit(split.train)


@pytest.mark.parametrize("name", ["vgae", "ccvgae"])
def test_predictors_that_share_their_steps(split, name):
    models = [LinkPredictor(name, epochs=EPOCHS, learning_rate=r, **SMALL) for r in (0.01, 0.03)]
    with pretend_gpu() as gpu:
        fit_together(models, split.train, validations=split.validation)
    assert_only_checks_wait(gpu)
    for model in models:
        twin = on_cpu(model).fit(split.train, validation=split.validation)
        assert_close(model.embeddings_, twin.embeddings_)


def test_the_lie_causal_layer(split):
    def fitted(device):
        model, graph = LieCCVGAE(2, seeded()), SparseGraph(split.train, device)
        train(model, graph, epochs=EPOCHS, random_state=0)
        return model.causal.phi.numpy(force=True)

    with pretend_gpu() as gpu:
        phi = fitted("cuda")
    assert_only_checks_wait(gpu)
    assert_close(phi, fitted("cpu"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This graph's mean degree")
@pytest.mark.parametrize("name", META_MODELS)
def test_a_meta_predictor(family, split, tmp_path, name):
    def adapted(model):
        predictor = model.adapt(split.train, validation=split.validation, steps=2)
        return predictor.decision_function(split.test.pairs)

    model = MetaLinkPredictor(name, share=0.4, loops=2, inner_steps=1, **SMALL)
    with pretend_gpu() as gpu:
        model.fit(family[:2])
        with gpu.watch() as later:
            scores = adapted(model)
        model.save(tmp_path)
    if name != "rand-meta-graph":
        assert gpu.trained_on == {"cuda"}
        assert gpu.steps == [[], ["float"], []]  # once a pass
    assert later.count("bool") == 3  # the check of each step's codes
    assert_close(scores, adapted(MetaLinkPredictor.load(tmp_path)))
    assert_close(scores, adapted(on_cpu(model).fit(family[:2])))


@pytest.mark.parametrize("name", ["cc-meta-graph", "cc-meta-graph-plus"])
def test_more_steps_of_adaptation_add_no_wait(family, name):
    module = MetaLinkPredictor(name, share=0.4, loops=1, device="cpu", **SMALL).fit(family).module_
    example = Example(family[0], family[0].edge_index[:, :0])
    with pretend_gpu() as gpu:
        task = module.to("cuda").make_task(example, np.random.default_rng(0))
        with gpu.watch() as few:
            adapt(module, task, 0, 0.01, make_generator(0, "cuda"), None)
        with gpu.watch() as many:
            adapt(module, task, 2, 0.01, make_generator(0, "cuda"), None)
    assert few and many == few


@pytest.mark.slow
@pytest.mark.parametrize("latents", ["graph", "node"])
@pytest.mark.parametrize("name", WHOLE_MODELS)
def test_an_embedder(family, tmp_path, name, latents):
    model = GraphEmbedder(name, latents=latents, coordinates=3, steps=3, batch_nodes=48, **SMALL)
    with pretend_gpu() as gpu:
        model.fit(family)
        with gpu.watch() as later:
            codes = model.transform(family)
        (frame,) = model.traverse(family[0], 0, [1.0])
        model.save(tmp_path)
    assert gpu.trained_on == {"cuda"} and gpu.steps == [[], []]
    assert later.count("numpy") == 1  # the codes were made on the device, and read back once

    loaded = type(model).load(tmp_path)
    assert_close(loaded.transform(family), codes)
    assert torch.equal(loaded.traverse(family[0], 0, [1.0])[0].edge_index, frame.edge_index)
    assert_close(model.history_, on_cpu(model).fit(family).history_)


@pytest.mark.parametrize(
    ("kind", "length", "use"),
    [
        (LinkPredictor, {"epochs": 1}, lambda model, graphs: model.top_k(2)),
        (MetaLinkPredictor, {"loops": 1, "share": 0.6}, lambda m, g: m.adapt(g[0]).top_k(2)),
        (GraphEmbedder, {"steps": 1}, lambda model, graphs: model.transform(graphs)),
        (MoleculeGenerator, {"steps": 1}, lambda model, smiles: model.transform(smiles)),
    ],
)
def test_a_model_that_named_its_gpu_does_not_need_it_once_saved(
    family, tmp_path, kind, length, use
):
    data = {LinkPredictor: family[0], MoleculeGenerator: ["CC", "CO"]}.get(kind, family[:2])
    with pretend_gpu():
        kind(device="cuda:0", **length, **SMALL).fit(data).save(tmp_path)
    assert len(use(kind.load(tmp_path), data)) == 2


@pytest.mark.parametrize("turns", [[0.04, 0], [np.nan, 0], None])
def test_a_group_action(turns):
    graphs = cyclic_graphs("ring", 8, random_state=0).draw(0)
    pairs = {"after": graphs[::-1], "turns": [turns, turns[::-1]] * 4} if turns else {}
    model = GraphEmbedder("lie-action", steps=5, **SMALL)
    with pretend_gpu() as gpu:
        codes = model.fit(graphs, **pairs).transform(graphs)
    assert gpu.trained_on == {"cuda"} and not gpu.steps[0]
    assert_close(on_cpu(model).fit(graphs, **pairs).transform(graphs), codes)


def test_a_longer_fit_on_graphs_waits_once_in_ten_steps(family):
    with pretend_gpu() as gpu:
        GraphEmbedder("beta-vae", coordinates=3, steps=CHECK_EVERY + 2, **SMALL).fit(family)
    assert [w for step in gpu.steps for w in step] == ["bool"]


@pytest.mark.slow
@pytest.mark.parametrize("name", MOLECULE_MODELS)
def test_a_molecule_generator(tmp_path, name):
    smiles = [text for text in FAMILY if len(text) < 7]

    def uses(model):
        return [
            model.sample(3, random_state=0),
            model.reconstruct(smiles[:2], shift=[0.1, 0, 0]),
            model.traverse(smiles[0], 0, [1.0]),
            model.vary(smiles[0], 2, random_state=0),
        ]

    model = MoleculeGenerator(name, coordinates=3, steps=3, batch_size=4, **SMALL)
    with pretend_gpu() as gpu:
        codes, molecules = model.fit(smiles).transform(smiles), uses(model)
        model.save(tmp_path)
    assert gpu.trained_on == {"cuda"} and gpu.steps == [[], []]

    loaded = type(model).load(tmp_path)
    assert_close(loaded.transform(smiles), codes)
    assert uses(loaded) == molecules
    assert_close(model.history_, on_cpu(model).fit(smiles).history_)


def test_sampling_molecules_waits_once_an_action():
    with pretend_gpu() as gpu:
        model = MoleculeGenerator.pretrained()
        with gpu.watch() as waits:
            model.sample(4, random_state=0)
    counts, module = Counter(waits), model.module_
    assert 1 < counts.pop("nonzero") <= module.vocabulary.max_actions
    assert (
        counts.pop("copy") == len(module.state_dict()) + 2
    )  # the weights, the prior's draws, valences
    assert counts == {"bool": 1, "tolist": 1}


@pytest.mark.slow
def test_the_generative_model(split):
    model = LinkPredictor("ccvgae-full", epochs=EPOCHS, latent_dim=3, **SMALL)
    with pretend_gpu() as gpu:
        sample = model.fit(split.train, validation=split.validation).sample(random_state=0)
    assert gpu.trained_on == {"cuda"}
    twin = on_cpu(model).fit(split.train, validation=split.validation)
    assert_close(model.phi_, twin.phi_)
    assert sample.edge_index.equal(twin.sample(random_state=0).edge_index)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Do not trust")
def test_a_family_of_intervened_graphs(monkeypatch):
    monkeypatch.setattr("cclib.discovery.shared_latents._PARTNERS", 60)
    monkeypatch.setattr("cclib.discovery.shared_latents._ROUNDS", 5)
    graphs = causal_family(100, [[0, 0.8], [0, 0]], random_state=0)
    model = ConceptDiscovery(2, random_state=0)
    with pretend_gpu() as gpu:
        model.fit(graphs)
    assert gpu.waits
    assert_close(model.concepts_, on_cpu(model).fit(graphs).concepts_)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Do not trust")
def test_discovery_weighs_pairs_on_the_device_and_is_steered_from_the_host():
    world = causal_world(150, [[0, 0.8], [0, 0]], random_state=0)
    model = ConceptDiscovery(2, random_state=0)
    with pretend_gpu() as gpu:
        changes = model.fit(world).intervene(0, 1.0).changes
    # Discovery has no optimiser. Its loops end on what they find, and SciPy takes the small steps.
    counts = Counter(gpu.waits)
    rounds, steps = counts["linalg_solve"], counts["bincount"]  # of message passing, and of ICA
    counts.subtract(["float", "bool", "linalg_eigh", "linalg_solve", *["linalg_inv"] * 2] * rounds)
    counts.subtract(["float", "bincount", *["copy", "numpy"] * 2] * steps)
    likelihoods = counts.pop("float")  # those that are no step's, such as each start's
    counts["copy"] -= 2 * likelihoods
    assert min(rounds, steps) > 30 and 0 <= likelihoods <= 15
    assert all(0 <= count <= 20 for count in counts.values()), counts
    twin = on_cpu(model).fit(world)
    assert_close(model.adjacency_, twin.adjacency_)
    assert len(changes) == len(twin.intervene(0, 1.0).changes)
