"""`accept --from` judges pair runs that already exist."""

import itertools
import json

import pytest
from samples import ids, report, save
from support import NCCLBENCH, PUBLIC, needs_public_files, run, validate

HOSTS = ["n1", "n2", "n3", "n4", "n5"]


def accept_from(*arguments):
    """The exit code, the report, and the hosts by verdict."""
    outcome = run(NCCLBENCH, "accept", "--json", "-", "--from", *arguments)
    assert outcome.out, outcome
    judged = validate(json.loads(outcome.out))
    hosts = {"pass": [], "fail": [], "unclear": []}
    for own in judged["verdicts"]:
        hosts[own["verdict"]].append(own["host"])
    return outcome.code, judged, hosts


def pair_runs(directory, slow=(), hosts=HOSTS):
    for number, pair in enumerate(itertools.combinations(hosts, 2)):
        save(directory / f"{number}.json", report(2 if set(pair) & set(slow) else 1, hosts=pair))
    return directory


@needs_public_files
def test_a_real_healthy_cluster_passes_whole():
    code, judged, hosts = accept_from(PUBLIC / "nccl-tests/pairs10_g8")
    assert (code, len(hosts["pass"]), hosts["fail"], hosts["unclear"], ids(judged)) == (0, 10, [], [], [])


@needs_public_files
def test_a_real_unhealthy_cluster_that_no_single_host_explains():
    code, judged, hosts = accept_from(PUBLIC / "nccl-tests/pairs17_g4")
    assert (code, "cnode2-003" in hosts["fail"]) == (1, True)
    assert {"cnode2-013", "cnode2-014"} <= set(hosts["pass"])
    assert "net.bad-pair" in ids(judged)


def test_one_slow_host(tmp_path):
    code, _, hosts = accept_from(pair_runs(tmp_path, slow=["n4"]))
    assert (code, hosts) == (1, {"pass": ["n1", "n2", "n3", "n5"], "fail": ["n4"], "unclear": []})


def test_a_host_tested_only_with_an_unhealthy_one_does_not_pass(tmp_path):
    save(pair_runs(tmp_path, slow=["n4"]) / "late.json", report(2, hosts=("n4", "n6")))
    _, judged, hosts = accept_from(tmp_path)
    assert (hosts["fail"], hosts["unclear"]) == (["n4"], ["n6"])
    assert [found["hosts"] for found in judged["findings"] if found["id"] == "accept.unclear"] == [["n6"]]


@pytest.mark.parametrize(
    ("floor", "code"),
    [
        (("--min-busbw", 5), 0),
        (("--min-busbw", 50), 1),
        (("--max-latency", 30), 0),
        (("--max-latency", 10), 1),
    ],
)
def test_floors(tmp_path, floor, code):
    judged = accept_from(pair_runs(tmp_path), *floor)
    assert (judged[0], judged[2]["fail"]) == (code, HOSTS if code else [])


def test_a_saved_acceptance_is_judged_again_by_new_criteria(tmp_path):
    _, first, _ = accept_from(pair_runs(tmp_path / "runs", slow=["n4"]))
    stored = save(tmp_path / "accept.json", first)
    assert accept_from(stored)[1]["verdicts"] == first["verdicts"]
    assert accept_from(stored, "--tolerance", 60)[2]["pass"] == HOSTS


def test_a_host_name_stays_text(tmp_path):
    name = "<script>x</script>"
    page, junit = tmp_path / "page.html", tmp_path / "hosts.xml"
    accept_from(pair_runs(tmp_path / "runs", [name], [name, *HOSTS]), "--html", page, "--junit", junit)
    for text in (page.read_text(), junit.read_text()):
        assert name not in text
        assert "&lt;script&gt;x" in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--expect", "gpu=8"), "gpus"),
        (("--expect", "gpus=8"), "inventory"),
        (("--min-busbw", "fast"), "--min-busbw"),
        (("--tolerance", 100), "--tolerance"),
        (("--rounds", 2), "--from"),
        (("--baseline", "absent.json"), "absent.json"),
        (("--junit", "/absent/hosts.xml"), "/absent/hosts.xml"),
    ],
)
def test_bad_input(tmp_path, arguments, said):
    outcome = run(NCCLBENCH, "accept", *arguments, "--from", pair_runs(tmp_path))
    assert (outcome.code, said in outcome.err) == (2, True), outcome


def test_no_output_replaces_an_input_or_mixes_with_the_text(tmp_path):
    runs = sorted(pair_runs(tmp_path).iterdir())
    for flag in ("--json", "--html", "--junit", "--good-hosts"):
        outcome = run(NCCLBENCH, "accept", flag, runs[0], "--from", *runs)
        assert outcome.code == 2 and "would be overwritten" in outcome.err, outcome
    outcome = run(NCCLBENCH, "accept", "--good-hosts", "-", "--from", *runs)
    assert [line.split()[0] for line in outcome.out.splitlines()] == HOSTS, outcome
