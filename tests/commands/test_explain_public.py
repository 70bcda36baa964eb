"""`explain` on real logs that are not part of the project. Their labels are model-labelled."""

import csv
import re

import pytest
from logs import Case, cases_in, explain_path
from support import PUBLIC, alarms, needs_public_files

pytestmark = needs_public_files
FAILURES = PUBLIC.parent / "failures"
MORE_EXACT = ["run.application-error", "host.out-of-memory"]


def test_whole_logs_of_public_jobs():
    rows = csv.DictReader((PUBLIC / "jobs/manifest.tsv").read_text().splitlines(), delimiter="\t")
    logs = [
        row
        for row in rows
        if not row["file"].startswith(("flight-recorder/", "trace/", "other/nvidia_example"))
    ]
    assert len(logs) > 40
    for row in logs:
        causes = re.findall(r"^\[([a-z.-]+)\]", row["truth"]) or ["healthy"]
        causes += MORE_EXACT if causes[0] in ("run.failed", "run.rank-died") else []
        case = Case(row["file"], causes, "", PUBLIC / "jobs" / row["file"])
        assert case.is_answered_by(case.report()), case.name


def test_rewritten_reports():
    for case in cases_in(FAILURES / "rewritten"):
        report = case.report()
        assert case.is_answered_by(report), case.name
        assert not case.culprit or case.is_culprit_of(alarms(report)[0]), case.name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kill", ("run.rank-died", [2], ["n3"])),
        ("raise", ("run.application-error", [2], ["n3"])),
        ("stop", ("run.hang", [2], ["n3"])),
        ("stuck", ("run.hang", [1], ["n2"])),
        ("skip", ("run.hang", [], [])),
        ("shape", ("run.hang", [], [])),
        ("skip-cancelled", ("run.interrupted", [], [])),
        ("killed-in-startup", ("run.interrupted", [], [])),
        ("wrong-nic-absent", ("nic.no-match", [2], ["n3"])),
        ("all-on-docker0", ("nic.virtual-bridge", [], [])),
        ("all-on-lo", ("nic.loopback", [], [])),
        ("healthy", []),
        ("straggler", []),
        ("wrong-nic-slow", []),
        ("one-on-lo-works", []),
        ("one-on-docker0-works", []),
    ],
)
def test_the_logs_of_torchrun_jobs(name, expected):
    found = alarms(explain_path(*sorted((FAILURES / "pytorch" / name).glob("*.log"))))
    assert (found and (found[0]["id"], found[0]["ranks"], found[0]["hosts"])) == expected


@pytest.mark.parametrize(
    ("name", "culprits", "how"),
    [
        ("gpu_error_1st", [12, 14], "stopped on their GPUs"),
        ("gpu_error_2nd", [9, 14], "stopped on their GPUs"),
        ("lock_gil_1st", [9, 14], "stopped on the host"),
        ("lock_gil_2nd", [10, 15], "stopped on the host"),
    ],
)
def test_the_dumps_of_real_jobs_on_nccl(name, culprits, how):
    dumps = PUBLIC / "jobs/flight-recorder" / name
    (finding,) = explain_path(dumps)["findings"]
    assert (finding["id"], finding["ranks"], finding["guess"]) == ("run.hang", culprits, False)
    assert how in finding["summary"]
    for lost in sorted(set(range(16)) - set(culprits)):
        others = [dumps / f"_dump_{rank}" for rank in range(16) if rank != lost]
        finding = explain_path(*others)["findings"][0]
        assert finding["ranks"] and set(finding["ranks"]) <= set(culprits), lost


def test_one_dump_of_a_job_on_gloo_that_finished():
    assert alarms(explain_path(FAILURES / "pytorch/healthy/dumps/fr_trace_0")) == []


@pytest.mark.parametrize(
    ("name", "cause", "from_dumps_alone", "culprit"),
    [
        ("kill", "run.rank-died", "run.hang", 2),
        ("raise", "run.application-error", "run.hang", 2),
        ("stop", "run.hang", "run.hang", 2),
        ("stuck", "run.hang", "run.hang", 1),
        ("skip", "run.collective-mismatch", "run.collective-mismatch", 2),
        ("shape", "run.collective-mismatch", "run.collective-mismatch", 2),
    ],
)
def test_the_dumps_of_torchrun_jobs(name, cause, from_dumps_alone, culprit):
    job = FAILURES / "pytorch" / name
    (finding,) = alarms(explain_path(job))
    assert (finding["id"], finding["ranks"], finding["hosts"]) == (cause, [culprit], [f"n{culprit + 1}"])
    assert not finding["guess"]
    for pattern in ("*[0-9]", "*.json"):
        (finding,) = alarms(explain_path(*(job / "dumps").glob(pattern)))
        assert (finding["id"], finding["ranks"]) == (from_dumps_alone, [culprit])


@pytest.mark.parametrize("name", ["healthy", "straggler", "wrong-nic-slow", "one-on-lo-works"])
def test_the_dumps_of_jobs_that_finished(name):
    for path in (FAILURES / "pytorch" / name, FAILURES / "pytorch" / name / "dumps"):
        assert explain_path(path)["findings"] == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("duplicate-gpu", "gpu.duplicate"),
        ("firewall-reject", "net.unreachable"),
        ("ifname-docker0", "nic.duplicate-address"),
        ("ifname-missing", "nic.no-match"),
        ("loopback", "nic.loopback"),
        ("out-of-memory", "gpu.out-of-memory"),
        ("shm-64m", "container.shm"),
        ("veth-link-local", "nic.virtual-bridge"),
        # These logs do not show their cause.
        ("black-hole-at-start", None),
        ("mtu-at-start", None),
        ("rank-skips-call", None),
        ("stopped-rank-declared-dead", None),
        ("stopped-rank-then-cancelled", None),
    ],
)
def test_the_confident_claim_on_logs_of_real_nccl(name, cause):
    found = [each for each in alarms(explain_path(FAILURES / f"real-nccl/{name}.log")) if not each["guess"]]
    assert (found[0]["id"] if found else None) == cause
