"""`ncclbench compare` as a user and a CI job see it."""

import json

import pytest
from samples import NCCL_TESTS_LOG, OSU_LOG, SIZES, compare, ids, launches, report, save
from support import NCCLBENCH, run


@pytest.fixture
def baseline(tmp_path):
    return launches(tmp_path / "old", 6)


def verdicts(comparison):
    return [configuration["verdict"] for configuration in comparison["configurations"]]


def test_each_configuration_gets_a_verdict_and_the_best_is_named(baseline, tmp_path):
    others = [
        launches(tmp_path / name, 3, scale) for name, scale in (("same", 1), ("ib", 0.5), ("bridge", 1.2))
    ]
    code, comparison = compare(baseline, *others)
    assert (code, verdicts(comparison)) == (1, ["baseline", "same", "faster", "slower"])
    assert (comparison["best"], ids(comparison)) == ("ib", ["perf.regression"])
    old, _, ib, bridge = comparison["configurations"]
    assert ib["peak_busbw_GBps"] == pytest.approx(2 * old["peak_busbw_GBps"], rel=0.03)
    assert bridge["curves"][0]["points"][5]["time_ratio"] == pytest.approx(1.2, rel=0.03)
    assert compare(baseline, *others, "--no-gate")[0] == 0
    assert compare(baseline, *others, "--threshold", "25")[0] == 0


def test_a_regression_in_a_band_names_its_sizes(baseline, tmp_path):
    code, comparison = compare(
        baseline, launches(tmp_path / "new", 3, lambda size: 1.3 if size in SIZES[7:11] else 1)
    )
    change = comparison["configurations"][1]["changes"][0]
    assert (code, change["from_bytes"], change["to_bytes"]) == (1, SIZES[7], SIZES[10])
    assert "from 1 KiB to 8 KiB" in comparison["findings"][0]["summary"]


def test_what_differs_is_listed_hosts_first(baseline, tmp_path):
    process = {
        "versions": {"nccl": "2.22.3"},
        "settings": {"NCCL_ALGO": "Tree"},
        "nccl": {"gpudirect": False},
    }
    warning = {"id": "nic.slower-path", "severity": "warning", "summary": "eth0 is slow"}
    new = launches(tmp_path / "new", 3, 2, hosts=("n1", "n7"), processes=[process], findings=[warning])
    _, comparison = compare(baseline, new)
    assert comparison["differences"] == [
        {"key": "hosts", "values": ["n[1-2]", "n[1,7]"]},
        {"key": "nccl version", "values": ["2.21.5", "2.22.3"]},
        {"key": "NCCL_ALGO", "values": [None, "Tree"]},
    ]
    assert ids(comparison) == ["perf.regression", "nic.slower-path"]
    assert comparison["configurations"][1]["findings_gained"] == ["nic.slower-path"]
    assert compare(new, baseline)[1]["configurations"][1]["findings_lost"] == ["nic.slower-path"]


@pytest.mark.parametrize(
    ("scale", "verdict"), [(1, "unclear"), (1.19, "unclear"), (1.21, "slower"), (0.8, "faster")]
)
def test_one_launch_a_side_cannot_know_its_noise(scale, verdict, tmp_path):
    files = save(tmp_path / "a.json", report()), save(tmp_path / "b.json", report(scale))
    code, comparison = compare(*files)
    assert (code, verdicts(comparison)[1]) == (verdict == "slower", verdict)
    assert "noise is unknown" in comparison["configurations"][1]["reason"]
    assert compare(*files, "--strict")[0] == (verdict != "faster")


def test_noisy_launches_are_unclear_until_there_are_enough(tmp_path):
    def sides(count):
        for name, scale in (("a", 1), ("b", 1.15)):
            for i in range(count):
                save(tmp_path / name / f"{i}.json", report(scale * (0.85, 1, 1.15)[i % 3]))
        code, comparison = compare(tmp_path / "a", tmp_path / "b")
        return code, comparison["configurations"][1]

    code, few = sides(3)
    assert (code, few["verdict"]) == (0, "unclear")
    assert f"{few['launches_needed']} launches on each side" in few["reason"]
    assert sides(few["launches_needed"])[1]["verdict"] == "slower"


@pytest.mark.parametrize(
    ("fields", "finding", "status"),
    [
        ({"status": "incomplete"}, "run.incomplete", "incomplete"),
        ({"status": "running", "results": []}, "run.incomplete", "incomplete"),
        ({"status": "failed"}, "run.failed", "failed"),
        ({"results": [row | {"wrong": 3} for row in report(0.5)["results"]]}, "run.wrong-values", "failed"),
    ],
)
def test_a_bad_run_fails_as_what_it_is(fields, finding, status, baseline, tmp_path):
    bad = save(tmp_path / "new/bad.json", report(0.5, **fields))
    for new in (bad, launches(tmp_path / "new", 3, 0.5)):
        code, comparison = compare(baseline, new)
        assert (code, ids(comparison), comparison["best"]) == (1, [finding], "old")
        assert comparison["configurations"][1]["status"] == status
    assert compare(bad, baseline)[0] == 1


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"backend": "mpi"}, "backend differs (nccl against mpi)"),
        ({"timing": "isolated"}, "timing method differs"),
        ({"hosts": ("a", "b", "c")}, "rank count differs (2 against 3)"),
        ({"sizes": [3, 5]}, "no size in common"),
    ],
)
def test_what_is_not_comparable_is_refused_unless_forced(fields, reason, baseline, tmp_path):
    other = launches(tmp_path / "new", 3, **fields)
    outcome = run(NCCLBENCH, "compare", baseline, other)
    assert outcome.code == 2 and reason in outcome.err and "--force" in outcome.err
    code, comparison = compare(baseline, other, "--force")
    assert code == 0 and reason in comparison["notes"][0]


def test_logs_compare_with_reports(tmp_path):
    log = save(tmp_path / "years-ago.log", NCCL_TESTS_LOG * 3)
    code, comparison = compare(log, launches(tmp_path / "today", 3, hosts="abcd"))
    assert (code, comparison["best"], comparison["configurations"][0]["launches"]) == (1, "years-ago", 3)


def test_runs_of_one_size_each_are_one_launch(tmp_path):
    pieces = save(tmp_path / "pieces.json", [report(sizes=[size]) for size in SIZES])
    _, comparison = compare(pieces, save(tmp_path / "whole.json", report()))
    assert [(own["launches"], len(own["curves"][0]["points"])) for own in comparison["configurations"]] == [
        (1, 20)
    ] * 2


def test_a_directory_may_hold_other_files_but_no_damaged_report(baseline, tmp_path):
    new = launches(tmp_path / "new", 3)
    save(new / "notes.txt", "after the firmware update")
    assert "passed over" in compare(baseline, new)[1]["notes"][0]
    save(new / "3.json", "{")
    assert run(NCCLBENCH, "compare", baseline, new).code == 2


def test_labels_tell_configurations_apart(tmp_path):
    a, b = (save(tmp_path / name / "run.log", OSU_LOG) for name in "ab")
    assert len({own["label"] for own in compare(a, b, b)[1]["configurations"]}) == 3


def test_results_go_where_they_are_asked_to(baseline, tmp_path):
    outcome = run(NCCLBENCH, "compare", baseline, baseline, "--json", "-", "-o", tmp_path / "page.html")
    assert json.loads(outcome.out)["schema"] == "ncclbench.comparison" and "is as fast as" in outcome.err
    assert (tmp_path / "page.html").read_text().startswith("<!doctype html>")

    first = baseline / "0.json"
    before = first.read_text()
    assert run(NCCLBENCH, "report", first, "--format", "csv", "-o", first).code == 2
    assert first.read_text() == before


@pytest.mark.parametrize(
    "more", [[], ["-", "-"], ["absent"], [".", "--threshold", "nan"], [".", "--format", "pdf"]]
)
def test_bad_usage_exits_2(more, baseline):
    assert run(NCCLBENCH, "compare", ".", *more, cwd=baseline).code == 2
