import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import torch

from cclib import LinkPredictor, read_graph
from cclib.estimators import ranking
from cclib.models import VGAE
from cclib.trust import trust_report

RULE = "resource-allocation"
BY_RULE = f"predict links.csv --model {RULE}"


def table(done):
    assert done.exit_code == 0, done.stderr
    names = {"source": str, "target": str}
    return pd.read_csv(io.BytesIO(done.stdout_bytes), dtype=names, keep_default_na=False)


def after_reading(done):
    return [line for line in done.stderr.splitlines() if not line.startswith(("Read ", "  "))]


def by_networkx(graph, pairs):
    return [score for *_, score in nx.resource_allocation_index(graph, pairs)]


def test_the_top_ten_use_all_the_links(run, novel):
    done = run(BY_RULE)
    top = table(done)
    assert list(top) == ["source", "target", "score"]
    assert top["score"].tolist() == pytest.approx(sorted(by_networkx(novel, None))[:-11:-1])
    assert top["score"].tolist() == pytest.approx(by_networkx(novel, top.to_numpy()[:, :2]))
    assert done.stderr.count("77 nodes, 254 links") == 1
    report = trust_report(LinkPredictor(RULE, random_state=0), read_graph("links.csv"))
    assert done.stderr.count(str(report)) == 1


@pytest.mark.slow
def test_the_defaults_are_pythons_with_seed_0(run, short_training):
    expected = LinkPredictor(random_state=0).fit(read_graph("links.csv")).top_k()
    printed = expected.to_csv(index=False, lineterminator="\n")
    assert run("predict links.csv").stdout == printed
    other = table(run("predict links.csv --seed 1"))
    assert other["score"][0] != pytest.approx(expected["score"][0])


def test_one_node_gets_all_its_non_neighbours_at_most(run, novel):
    done = run(f"{BY_RULE} --node Valjean --top 1000000000")
    assert set(table(done)["source"]) == {"Valjean"} and "that there are: 40." in done.stderr
    assert sorted(table(done)["target"]) == sorted(nx.non_neighbors(novel, "Valjean"))


def test_each_lists_every_node_as_node_would(run, novel):
    each = table(run(f"{BY_RULE} --each --top 3")).groupby("source")
    assert each.size().to_dict() == dict.fromkeys(novel, 3)
    alone = table(run(f"{BY_RULE} --node Myriel --top 3"))
    assert each.get_group("Myriel").to_numpy().tolist() == alone.to_numpy().tolist()


def test_colliding_ids_keep_their_columns_through_a_saved_model(run):
    Path("seen.csv").write_text("user,film\n1,1\n1,2\n2,2\n3,1\n")
    first = run("predict seen.csv --bipartite --model three-step --each --save model")
    assert table(first)[["source", "target"]].to_numpy().tolist() == [["2", "1"], ["3", "2"]]
    Path("top.csv").write_bytes(first.stdout_bytes)
    Path("turned.csv").write_text("film,user\n1,2\n2,3\n")
    for asked in "--each", "--pairs top.csv", "--pairs turned.csv":
        assert run(f"predict --load model {asked}").stdout == first.stdout
    assert table(run("predict --load model --node 2"))["target"].tolist() == ["1"]


@pytest.mark.parametrize("command", ["predict", "evaluate --seeds 2"])
def test_a_dash_is_standard_input(run, command):
    piped = run(f"{command} - --model degree", input=Path("links.csv").read_bytes())
    assert piped.exit_code == 0 and "from standard input" in piped.stderr
    assert piped.stdout == run(f"{command} links.csv --model degree").stdout


def test_a_pair_typed_the_other_way_round_has_its_first_kind_as_source(run):
    Path("shop.csv").write_text("ann,tea\nann,jam\nbob,tea\n")
    Path("pairs.csv").write_text("jam,bob\n")
    assert "\nbob,jam," in run("predict shop.csv --model popularity --pairs pairs.csv").stdout


def test_pairs_keep_their_order_and_score_the_same_both_ways(run, novel):
    pairs = [["Myriel", "Javert"], ["Cosette", "Marius"], ["Javert", "Myriel"]]
    Path("pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    scored = table(run(f"{BY_RULE} --separator , --header --pairs pairs.tsv"))
    assert scored[["source", "target"]].to_numpy().tolist() == pairs
    assert scored["score"].tolist() == pytest.approx(by_networkx(novel, pairs))


def test_a_saved_model_answers_alike_without_its_source(run, short_training):
    first = run("predict links.csv --save model")
    Path("links.csv").unlink()
    again = run("predict --load model")
    assert len(table(again)) == 10 and again.stdout == first.stdout
    assert "Of the top" in again.stderr and again.stderr.split("\n", 1)[1] in first.stderr
    Path("top.csv").write_bytes(first.stdout_bytes)
    scores = table(run("predict --load model --pairs top.csv"))["score"].tolist()
    assert scores == pytest.approx(table(first)["score"].tolist())


@pytest.mark.parametrize("named", [True, False])
def test_a_model_saved_from_python_is_asked_in_text(run, club, named):
    LinkPredictor("degree").fit(nx.karate_club_graph() if named else club).save("model")
    assert run("predict --load model --node 0 --top 1").stdout.endswith("\n0,33,33.0\n")
    Path("pairs.txt").write_text("a b\n33 0\n")
    assert run("predict --load model --pairs pairs.txt --header").stdout.endswith("\n33,0,33.0\n")


class Product(VGAE):
    pass


class Distance(VGAE):
    def decode(self, codes, pairs):
        return -(codes[pairs[0]] - codes[pairs[1]]).square().sum(dim=1)


@pytest.fixture
def saved_elsewhere(novel, monkeypatch):
    """Save a model of a class that the command, as a process of its own, would not know."""

    def save(kind):
        fitted = LinkPredictor(kind, epochs=2, random_state=0, device="cpu").fit(novel)
        monkeypatch.setattr(kind, "__module__", "elsewhere")
        fitted.save("model")
        return fitted

    return save


def test_a_readers_own_model_opens_if_it_scores_by_an_inner_product(run, saved_elsewhere):
    expected = saved_elsewhere(Product).top_k().to_csv(index=False, lineterminator="\n")
    done = run("predict --load model")
    assert done.stdout == expected and done.stderr.startswith("Loaded Product, fitted on 77")


def test_one_with_its_own_decoder_gets_one_line_that_points_to_python(run, saved_elsewhere):
    saved_elsewhere(Distance)
    done = run("predict --load model")
    (line,) = done.stderr.splitlines()
    assert (done.exit_code, done.stdout) == (2, "")
    assert line.startswith("Error: ") and "Distance, whose code is not saved. In Python" in line


def test_formula_like_names_stay_text_and_can_be_read_back(run):
    names = ["=1+1", "+x", "-y", "@z", "-1", "007", "7", "NA", "Zoë", "a,b"]
    pd.DataFrame({"source": "hub", "target": names}).to_csv("odd.csv", index=False)
    done = run("predict odd.csv --model common-neighbours --top 99")
    written = {*table(done)["source"], *table(done)["target"]}
    assert written == {"'=1+1", "'+x", "'-y", "'@z", *names[4:]}
    assert "No check was possible" in done.stderr
    Path("top.csv").write_bytes(done.stdout_bytes)
    assert run("predict odd.csv --model common-neighbours --pairs top.csv").stdout == done.stdout
    assert set(table(run("predict odd.csv --model degree --node '@z"))["source"]) == {"'@z"}


def test_the_flags_for_files_reach_the_reader(run):
    Path("wide.txt").write_text("1|a|b\n2|b|c\n3|c|d\n")
    Path("nodes.csv").write_text("kind,who\n1,a\n2,b\n3,c\n1,d\n")
    layout = "--separator | --no-header --columns 2,3"
    features = "--features nodes.csv --name-column who --categorical kind"
    done = run(f"predict wide.txt {layout} {features} --model feature-cosine --top 2")
    assert table(done).to_numpy().tolist() == [["a", "d", 1], ["a", "c", 0]]


@pytest.mark.parametrize(
    ("flags", "said"), [("", True), ("--exact", False), ("--node Myriel", False)]
)
def test_a_shortlist_is_announced(monkeypatch, run, flags, said):
    monkeypatch.setattr(ranking, "MAX_EXACT_PAIRS", 2000)
    done = run(f"{BY_RULE} {flags}")
    assert len(table(done)) == 10 and ("shortlist" in done.stderr) == said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give either"),
        ("links.csv --load model", "Give either"),
        ("absent.csv", "absent.csv: No such file"),
        ("empty.csv", "empty"),
        ("loops.csv", "no links"),
        ("complete.csv", "complete"),
        ("links.csv --top 0", "--top must be"),
        ("links.csv --top 101", "--top can be at most 100"),
        ("links.csv --seed -1", "--seed must be"),
        ("links.csv --model gvae", "Unknown model 'gvae'"),
        ("links.csv --device cuda:99", "not available"),
        ("--load model --device cuda:99", "not available"),
        ("links.csv --node valjean", "Unknown node 'valjean' in --node. Did you mean 'Valjean'?"),
        ("links.csv --pairs pairs.csv", "Unknown node 'Zorro' in pairs.csv"),
        ("links.csv --pairs absent.csv", "absent.csv"),
        ("links.csv --pairs pairs.csv --node Javert", "--node cannot be used with --pairs"),
        ("links.csv --pairs pairs.csv --top 3", "--top cannot be used with --pairs"),
        ("links.csv --each --top 2", "--top can be at most 1 "),
        ("links.csv --each --node Javert", "--node cannot be used with --each"),
        ("links.csv --each --pairs pairs.csv", "--each cannot be used with --pairs"),
        ("links.csv --pairs-columns 1,2", "--pairs-columns cannot"),
        ("links.csv --format dot", "Unknown format 'dot'"),
        ("links.csv --encoding klingon", "--encoding klingon"),
        ("- --features -", "Only one of the files"),
        ("shop.csv --pairs buyers.csv", "'ann' and 'bob' are of one kind"),
        ("--load model --no-bipartite", "--no-bipartite cannot be used with --load"),
        ("links.csv --save .", "neither empty nor a saved model"),
        ("links.csv --save links.csv", "is a file"),
        ("--load model --seed 0", "--seed cannot be used with --load"),
        ("--load model --name-column id", "--name-column cannot be used with --load"),
        ("--load model", "no such folder"),
    ],
)
def test_bad_input_gets_one_line_before_training(monkeypatch, run, no_training, arguments, message):
    monkeypatch.setattr("cclib.cli.run.MAX_TOP", 100)
    Path("empty.csv").touch()
    Path("loops.csv").write_text("1,1\n2,2\n")
    Path("complete.csv").write_text("1,2\n2,3\n1,3\n")
    Path("pairs.csv").write_text("Valjean,Javert\nJavert,Zorro\n")
    Path("shop.csv").write_text("ann,tea\nann,jam\nbob,tea\n")
    Path("buyers.csv").write_text("ann,bob\n")
    done = run(f"predict {arguments}")
    (line,) = after_reading(done)
    assert done.exit_code == 2 and message in line and not done.stdout


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize(
    ("fit", "status", "message"),
    [
        (raising(FloatingPointError("Training diverged.")), 1, "Error: Training diverged."),
        (raising(MemoryError), 1, "out of memory"),
        (lambda *_: torch.empty(2**60, dtype=torch.uint8), 1, "out of memory"),
        (raising(torch.cuda.OutOfMemoryError), 1, "--device cpu"),
        (raising(KeyboardInterrupt), 130, "Stopped."),
    ],
)
def test_a_failed_fit_gets_one_line(monkeypatch, run, fit, status, message):
    monkeypatch.setattr(LinkPredictor, "fit", fit)
    done = run("predict links.csv")
    (line,) = after_reading(done)
    assert done.exit_code == status and message in line


def test_a_failed_save_still_prints_the_predictions(monkeypatch, run):
    monkeypatch.setattr(os, "fsync", raising(OSError(errno.ENOSPC, "No space left on device")))
    done = run(f"{BY_RULE} --save model")
    assert done.exit_code == 1 and done.stdout == run(BY_RULE).stdout
    assert "not saved to model" in done.stderr.splitlines()[-1] and not Path("model").exists()


@pytest.mark.slow
def test_a_closed_pipe_gets_one_line_and_the_model_is_still_saved(novel):
    reader, writer = os.pipe()
    os.close(reader)
    command = [Path(sys.executable).with_name("cclib"), *BY_RULE.split(), "--save", "model"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 1 and done.stderr.endswith("be written: Broken pipe.\n")
    assert LinkPredictor.load("model").n_nodes_ == 77
