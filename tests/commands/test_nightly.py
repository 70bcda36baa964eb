"""The history behind `compare --history`, and the script that feeds it."""

import itertools
import json

import pytest
from samples import compare, ids, launches, report, save
from support import NCCLBENCH, ROOT, run


@pytest.fixture
def night(tmp_path):
    numbers = itertools.count(1)

    def gate(scale=1.0, *options, **fields):
        tonight = launches(tmp_path / f"night{next(numbers)}", 3, scale, **fields)
        return compare("--history", tmp_path / "history", tonight, *options)

    return gate


def test_a_regression_never_becomes_the_baseline_and_its_first_night_is_named(night):
    assert [night()[0] for _ in range(4)] == [0] * 4
    assert night(1.2, hosts=("n1", "n9"), nccl="2.22.3")[0] == 1
    for _ in range(8):
        code, comparison = night(1.2, hosts=("n1", "n9"), nccl="2.23.4")
        assert (code, comparison["first_bad_night"]) == (1, 5)
    assert [evidence["text"] for evidence in comparison["findings"][0]["evidence"][1:3]] == [
        "changed that night: hosts: n[1-2] -> n[1,9]",
        "changed that night: nccl version: 2.21.5 -> 2.22.3",
    ]
    assert night()[0] == 0


def test_slow_drift_is_caught_by_the_pinned_baseline(night):
    outcomes = [night(1.007**number) for number in range(16)]
    code, comparison = outcomes[-1]
    assert [code for code, _ in outcomes[:5]] == [0] * 5
    assert code == 1 and "against the pinned baseline (nights 1-3): slower" in comparison["notes"][1]
    assert (
        "against the recent good nights" in comparison["notes"][0]
        and "slower" not in outcomes[11][1]["notes"][0]
    )


def test_rebaseline_moves_the_baseline_but_not_to_a_failed_night(night):
    night()
    assert night(1.5, "--rebaseline", "too early", status="failed")[0] == 1
    assert night(1.5)[0] == 1
    code, comparison = night(1.5, "--rebaseline", "smaller switch")
    assert (code, comparison["nights"][-1]["rebaseline"]) == (0, "smaller switch")
    assert [night(1.5)[0], night(2)[0]] == [0, 1]


def test_each_label_rank_count_and_sweep_has_its_own_history(night, tmp_path):
    night()
    for fields in ({"label": "../ib"}, {"hosts": "abc"}, {"sizes": [8, 16]}):
        code, comparison = night(3, **fields)
        assert (code, len(comparison["nights"])) == (0, 1)
    assert len(list((tmp_path / "history").glob("*/*/trend.html"))) == 4


def test_a_night_that_stops_early_stays_in_its_history(night):
    asked = {"minbytes": "8", "maxbytes": "4194304"}
    night(options=asked)
    assert ids(night(3, sizes=[8, 16, 32], options=asked)[1]) == ["perf.regression"]


def test_a_damaged_history_is_an_error_and_is_left_as_it_is(night, tmp_path):
    night()
    [index] = (tmp_path / "history").glob("*/*/history.json")
    index.write_text("{")
    outcome = run(NCCLBENCH, "compare", "--history", tmp_path / "history", tmp_path / "night1")
    assert (outcome.code, index.read_text()) == (2, "{") and str(index) in outcome.err


def nightly(history, *arguments):
    return run(ROOT / "scripts/nightly", history, *arguments, env={"NCCLBENCH": str(NCCLBENCH)})


def test_the_script_launches_three_times_and_passes_the_verdict_on(tmp_path):
    def launching(scale):
        return "--", "sh", "-c", 'cp "$0" "$2"', save(tmp_path / "made up.json", report(scale))

    history = tmp_path / "the history"
    assert nightly(history, "--label", "ib", *launching(1)).code == 0
    [stored] = history.glob("ib/*/night-00001.json")
    assert len(json.loads(stored.read_text())) == 3
    assert not list(history.glob("launches-*"))
    outcome = nightly(history, "--label", "ib", *launching(2))
    assert outcome.code == 1 and "perf.regression" in outcome.out
    assert nightly(history, "--label", "ib", "--rebaseline", "meant", *launching(2)).code == 0


def test_a_launch_that_never_started_exits_3(tmp_path):
    outcome = nightly(tmp_path, "--", "no-such-launcher")
    assert outcome.code == 3 and "never started" in outcome.out and "no-such-launcher" in outcome.err
    one = save(tmp_path / "1.json", report())
    assert compare("--history", tmp_path, one, tmp_path / "2.json")[0] == 3
    assert nightly(tmp_path).code == 2


def test_two_nightlies_write_different_prometheus_series(tmp_path):
    def series(label):
        tonight = launches(tmp_path / label, 3)
        options = ("--history", tmp_path / "history", "--label", label, "--format", "prometheus")
        lines = run(NCCLBENCH, "compare", *options, tonight).out.splitlines()
        return {line.rpartition(" ")[0] for line in lines if not line.startswith("#")}

    first, second = series("a"), series("b")
    assert 'ncclbench_ok{label="tonight",history="a"}' in first and not first & second


def probed(rates):
    """What a launch on four hosts records of a ring of probes, with each sender's rate."""
    hosts = list(rates)
    paths = [
        {
            "from": host,
            "to": peer,
            "network": "10.0.0.0/24",
            "interface": "eth0",
            "reachable": True,
            "rates_Gbps": [min(rates[host], rates[peer])],
        }
        for host, peer in zip(hosts, hosts[1:] + hosts[:1], strict=True)
    ]
    return {"hosts": hosts, "paths": paths}


@pytest.mark.parametrize(("slow", "named"), [(["n3"], ["n3"]), (["n1", "n2", "n3", "n4"], [])])
def test_the_probes_name_the_host_and_a_first_night_that_the_times_hid(night, slow, named):
    def rates(rate):
        return probed({host: rate if host in slow else 0.096 for host in ("n1", "n2", "n3", "n4")})

    assert [night(1, **rates(rate))[0] for rate in (0.096, 0.094, 0.096, 0.067)] == [0] * 4
    code, comparison = night(2, **rates(0.038))
    finding = comparison["findings"][0]
    assert (code, comparison["first_bad_night"], finding["hosts"], finding["interfaces"]) == (
        1,
        4,
        named,
        ["eth0"],
    )
    assert finding["evidence"][1]["text"].endswith("96 Mbit/s -> 67 Mbit/s")


@pytest.mark.parametrize(("tonights_rate", "first_bad"), [(0.038, 4), (0.096, 3)])
def test_a_night_that_looks_slow_does_not_begin_a_fault_that_its_probes_lack(night, tonights_rate, first_bad):
    healthy = dict.fromkeys(("n1", "n2", "n3", "n4"), 0.096)
    doubtful = [night(scale, noise=0.05, **probed(healthy))[1] for scale in (1, 1, 1.15)][-1]["nights"][-1]
    assert (doubtful["verdict"], doubtful["good"]) == ("unclear", False)
    assert night(2, **probed(healthy | {"n3": tonights_rate}))[1]["first_bad_night"] == first_bad


@pytest.mark.parametrize(
    "left", [b"", b'[{"schema": "ncclbench.rep', b"\0" * 4096], ids=["empty", "cut", "zeros"]
)
def test_a_damaged_night_is_passed_over_with_a_note(night, tmp_path, left):
    assert [night()[0] for _ in range(3)] == [0] * 3
    (damaged,) = tmp_path.glob("history/*/*/night-00002.json")
    damaged.write_bytes(left)
    code, comparison = night()
    assert code == 0 and sum("night 2 was passed over" in note for note in comparison["notes"]) == 1
    assert night(1.5)[0] == 1 and damaged.read_bytes() == left


def test_a_history_without_its_index_keeps_its_nights_and_loses_its_drafts(night, tmp_path):
    night()
    night()
    (index,) = tmp_path.glob("history/*/*/history.json")
    stored = {file: file.read_bytes() for file in index.parent.glob("night-*")}
    index.rename(index.parent / ".ncclbench-0123abcd")
    assert [own["number"] for own in night()[1]["nights"]] == [3]
    assert stored == {file: file.read_bytes() for file in stored} and not list(
        index.parent.glob(".ncclbench-*")
    )


def test_a_held_lock_is_waited_for_aloud_and_not_for_ever(night, tmp_path):
    night()
    (lock,) = tmp_path.glob("history/*/*/.lock")
    command = (NCCLBENCH, "compare", "--history", tmp_path / "history", tmp_path / "night1")
    outcome = run("flock", "--close", lock, *command, "--lock-timeout", "2s")
    assert (
        outcome.code == 2 and "waiting up to 2 s" in outcome.err and f"has held {lock}" in outcome.err
    ), outcome
    assert len(night()[1]["nights"]) == 2


def test_each_pattern_of_alltoallv_has_its_own_history(night):
    for pattern in ("hot expert 1", "hot expert 4"):
        assert len(night(options={"collective": "alltoallv", "alltoallv": pattern})[1]["nights"]) == 1
