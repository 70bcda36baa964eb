"""Real torchrun jobs on Gloo: `inspect` while they hang, and `explain` afterwards.

With --soak the culprit takes each of the four places in turn.
"""

import json

import pytest
from inspection.torchrun_job import run_job
from logs import explain_path
from support import alarms

pytestmark = pytest.mark.slow

EVERY_HOST = ["-H", "n1,n2,n3,n4"]
WITH_AND_WITHOUT_DUMPS = {"plain": EVERY_HOST, "dump": [*EVERY_HOST, "--dump"]}
HANG, MISMATCH, DIED = "run.hang", "run.collective-mismatch", "run.rank-died"


def first(report):
    finding = alarms(report)[0]
    assert not finding["guess"], finding
    return finding["id"], finding["ranks"], finding["hosts"]


def hung_job(directory, fault, culprit, record_property):
    reports = run_job(directory, fault, culprit, WITH_AND_WITHOUT_DUMPS, TIMEOUT="18")
    record_property("seconds", max(report["seconds"] for report in reports.values()))
    return reports["plain"], reports["dump"], explain_path(directory / "logs", directory / "dumps")


@pytest.mark.repeated(4)
@pytest.mark.parametrize(
    ("fault", "place", "cause"), [("stop", 3, HANG), ("loader", 1, HANG), ("kill", 2, DIED)]
)
def test_a_rank_that_stops(tmp_path, fault, place, cause, attempt, record_property):
    culprit = (place + attempt) % 4
    plain, dumped, afterwards = hung_job(tmp_path, fault, culprit, record_property)
    assert first(plain) == first(dumped) == (cause, [culprit], [f"n{culprit + 1}"])
    assert first(afterwards)[:2] == (cause, [culprit])
    assert plain["code"] == 1 and "not-for-reports" not in json.dumps(plain)
    if fault == "loader":
        assert (
            "data loader, at __iter__ (parallel_training.py:" in plain["findings"][0]["evidence"][0]["text"]
        )
        assert alarms(explain_path(tmp_path / "stacks"))[0]["ranks"] == [culprit]


@pytest.mark.repeated(4)
@pytest.mark.parametrize(("fault", "place"), [("skip", 2), ("shape", 1), ("type", 0)])
def test_a_rank_that_makes_another_call(tmp_path, fault, place, attempt, record_property):
    culprit = (place + attempt) % 4
    plain, dumped, afterwards = hung_job(tmp_path, fault, culprit, record_property)
    assert first(dumped) == (MISMATCH, [culprit], [f"n{culprit + 1}"])
    assert first(afterwards)[:2] == (MISMATCH, [culprit])
    # Without dumps no call is seen. Gloo aborts the peer that is sent too much, and that one is truly gone.
    assert first(plain)[:2] == ((HANG, []) if fault == "skip" else (DIED, [(culprit + 2) % 4]))
    assert alarms(explain_path(tmp_path / "logs"))[0]["ranks"] in ([], [culprit])


@pytest.mark.repeated(4)
@pytest.mark.parametrize("fault", ["link-down", "black-hole"])
def test_a_cut_link(tmp_path, fault, attempt, record_property):
    culprit = (1 + attempt) % 4
    plain, _, afterwards = hung_job(tmp_path, fault, culprit, record_property)
    cause, ranks, hosts = first(plain)
    # Where only one connection loses packets, nothing tells its two ends apart.
    is_one_pair = fault == "black-hole" and ranks == [] and len(hosts) == 2 and f"n{culprit + 1}" in hosts
    assert cause == "net.unreachable" and (is_one_pair or (ranks, hosts) == ([culprit], [f"n{culprit + 1}"]))
    assert first(afterwards) == (HANG, [], []) and "network" in afterwards["findings"][0]["summary"]


@pytest.mark.repeated(4)
def test_a_rank_on_the_slow_nic(tmp_path, attempt):
    culprit = (3 + attempt) % 4
    report = run_job(tmp_path, "slow-nic", culprit, {"plain": EVERY_HOST})["plain"]
    assert first(report) == ("nic.mismatch", [culprit], [f"n{culprit + 1}"])
    assert (report["job_state"]["movement"], report["findings"][0]["interfaces"]) == ("moving", ["mgmt"])
    assert "GLOO_SOCKET_IFNAME=data" in report["findings"][0]["fix"]


def test_ranks_that_poll_for_a_call_are_not_taken_for_a_job_that_moves(tmp_path):
    report = run_job(tmp_path, "poll", 1, {"plain": EVERY_HOST}, TIMEOUT="18")["plain"]
    assert (report["job_state"]["movement"], alarms(report)[0]["ranks"]) == ("still", [1])


def test_a_long_step_is_no_error(tmp_path):
    report = run_job(tmp_path, "long", 1, {"plain": EVERY_HOST})["plain"]
    assert (report["code"], "a long step" in report["findings"][0]["fix"]) == (0, True)


def test_pods_are_inspected_one_by_one_and_merged(tmp_path):
    pods = {f"n{number}": [f"n{number}", "--dump", "--duration=1"] for number in range(1, 5)}
    reports = run_job(tmp_path, "skip", 5, pods, each=2, TIMEOUT="40")
    assert all(
        finding["ranks"] in ([], [5]) or finding["guess"]
        for each in reports.values()
        for finding in alarms(each)
    )
    assert first(explain_path(*tmp_path.glob("n?.json"))) == (MISMATCH, [5], ["n3"])


def test_without_py_spy_the_odd_rank_is_a_guess(tmp_path):
    report = run_job(tmp_path, "loader", 2, {"plain": EVERY_HOST}, py_spy=False, TIMEOUT="10")["plain"]
    assert (report["findings"][0]["ranks"], report["findings"][0]["guess"]) == ([2], True)
    assert "py-spy is not installed" in report["notes"][0]


def test_a_healthy_job_ends_with_the_same_result_after_twenty_inspections(tmp_path):
    inspections = {
        str(number): [*EVERY_HOST, "--duration=1", *["--dump"][: number % 2]] for number in range(20)
    }
    reports = run_job(tmp_path / "inspected", inspections=inspections, STEPS="900")
    for report in reports.values():
        assert (report["code"], report["findings"], report["job_state"]["movement"]) == (0, [], "moving")
        assert {each["interface"] for rank in report["ranks"] for each in rank["traffic"]} == {"data"}
    run_job(tmp_path / "alone", STEPS="900")
    for rank in range(4):
        inspected, alone = ((tmp_path / job / f"result-{rank}").read_text() for job in ("inspected", "alone"))
        assert inspected == alone
    assert explain_path(tmp_path / "inspected/logs", tmp_path / "inspected/dumps")["findings"] == []
