"""A run keeps its verdict when its disk is full, its folder stops answering, or nobody reads its output."""

import json
import os
import random
import subprocess
import sys

import pytest
import running
from jobs import ON_MPI, ON_STAND_IN, local_job, mpiexec
from lab import LAB, lab
from running import ENDLESS, disturbed_job, with_aftermath
from support import BUILD, NCCLBENCH, environment, load_report, run

SECONDS_OF_ROWS = (*ON_MPI, "-b", "1M", "-e", "1M", "-n", 1, "-w", 0, "-N", 10, "--no-probe")
LINKS = {"hosts": 3, "networks": ["eth0:rate=100mbit", "data:rate=100mbit"]}
TIMEOUT = 3

# Each is a shell command, and what the run must then print.
FAULTS = {
    "kill": ("kill -KILL $RANK{rank}", "error run.rank-died"),
    "stop": ("kill -STOP $RANK{rank}", "error run.hang"),
    "signal": ("kill -TERM $LAUNCHER", "error run.interrupted"),
    "full disk": ("{{ cat /dev/zero >$STUCK_FOLDER/filler || true; }}", "No space left on device"),
    "stuck folder": ("touch $STUCK_FOLDER.stuck", "has been blocked for"),
    "closed pipe": ("kill $READER", "cannot write standard output: Broken pipe"),
    "cut link": (f"{sys.executable} {LAB} cause black-hole:host=n{{host}}", "error net.unreachable"),
}

KILLED_BY_MPIEXEC = "if mpiexec reports no such death, it was itself told to end the job"

# The ranks print into a pipe of their own and save on a small disk, whose report is copied out at the end.
SURROUNDINGS = """
mkdir "$STUCK_FOLDER"; mount -t tmpfs -o size=2m small "$STUCK_FOLDER"
mkfifo "$STUCK_FOLDER.pipe"; cat "$STUCK_FOLDER.pipe" & export READER=$!
"$@" "$STUCK_FOLDER/report.json" && code=0 || code=$?
cp "$STUCK_FOLDER/report.json" "$STUCK_FOLDER.json"; exit $code
"""


def faulty_run(directory, action, *flags, delay=0.0):
    """Returns the outcome, with the report that is left as `report` and the seconds since the fault."""

    folder = directory / "out"
    rank = 'LD_PRELOAD=$0 exec "$@" >"$STUCK_FOLDER.pipe"', BUILD / "libstuck-folder.so", NCCLBENCH
    job = ("mpiexec", "-x", "STUCK_FOLDER", "sh", "-c", *rank, "-T", TIMEOUT, *flags, "--json")
    command = ("sh", "-ec", SURROUNDINGS, "sh", sys.executable, running.__file__, action, delay, *job)
    outcome = with_aftermath(lab(*command, env={"STUCK_FOLDER": str(folder)}, **LINKS))
    outcome.report = load_report(f"{folder}.json")
    return outcome


def cause(fault, rank=0):
    return FAULTS[fault][0].format(rank=rank, host=rank + 1)


@pytest.mark.alone
@pytest.mark.parametrize(("fault", "advice"), [("full disk", "df -h"), ("stuck folder", "findmnt -T")])
@pytest.mark.variants
def test_a_report_that_cannot_be_saved_warns_once_and_the_verdict_is_printed(tmp_path, fault, advice):
    outcome = faulty_run(tmp_path, cause(fault), *SECONDS_OF_ROWS)
    assert outcome.code == 3 and "cycle 10" in outcome.out and "status     ok" in outcome.out, outcome
    assert outcome.err.count("the run goes on") == outcome.err.count("error run.write-failed") == 1, outcome
    assert f"{advice} {tmp_path}/out" in outcome.err and f"{tmp_path}/out/report.json" in outcome.err
    assert outcome.report["status"] == "running"


@pytest.mark.slow
def test_a_disk_that_has_room_again_gets_the_whole_report(tmp_path):
    outcome = faulty_run(
        tmp_path, f"{cause('full disk')}; sleep 1; rm $STUCK_FOLDER/filler", *SECONDS_OF_ROWS
    )
    assert (outcome.code, outcome.report["status"], len(outcome.report["results"])) == (0, "ok", 20), outcome
    assert "the run goes on" in outcome.err and "run.write-failed" not in outcome.err


@pytest.mark.parametrize(
    "fault", ["stop", *(pytest.param(own, marks=pytest.mark.slow) for own in ("signal", "cut link"))]
)
@pytest.mark.threads
def test_a_stuck_folder_does_not_swallow_the_diagnosis_of_another_fault(tmp_path, fault):
    outcome = faulty_run(
        tmp_path, f"{cause('stuck folder')}; sleep 0.5; {cause(fault, 2)}", *ON_MPI, *ENDLESS
    )
    assert FAULTS[fault][1] in outcome.out and outcome.aftermath["left"] == [], outcome


@pytest.mark.slow
def test_a_signal_gets_its_summary_although_a_host_is_silent(tmp_path):
    outcome = faulty_run(tmp_path, f"{cause('cut link', 2)}; {cause('signal')}", *ON_MPI, *ENDLESS)
    assert "error run.interrupted" in outcome.out and outcome.report["status"] == "incomplete", outcome


@pytest.mark.slow
def test_a_first_host_that_does_not_react_to_mpiexecs_signal_is_not_only_blamed_on_its_kernel(tmp_path):
    """mpiexec sends SIGCONT at once, and SIGTERM a second later."""
    stopped = faulty_run(tmp_path, f"{cause('signal')}; sleep 0.5; {cause('stop')}", *ON_MPI, *ENDLESS)
    assert "rank 0 on n1 died" in stopped.out and KILLED_BY_MPIEXEC in stopped.out, stopped
    assert "exited on signal" not in stopped.out + stopped.err
    for rank in (0, 1):
        (tmp_path / str(rank)).mkdir()
        killed = faulty_run(tmp_path / str(rank), cause("kill", rank), *ON_MPI, *ENDLESS)
        assert "exited on signal 9" in killed.out + killed.err, killed
        assert (KILLED_BY_MPIEXEC in killed.out) == (rank == 0), killed


def test_with_a_report_file_a_run_outlives_its_reader(tmp_path):
    outcome = faulty_run(tmp_path, cause("closed pipe"), *SECONDS_OF_ROWS)
    assert (outcome.code, outcome.report["status"], len(outcome.report["results"])) == (0, "ok", 20), outcome
    assert FAULTS["closed pipe"][1] in outcome.err and "status     ok" in outcome.err


@pytest.mark.parametrize(
    ("redirection", "said"),
    [("| head -3", "Broken pipe"), (">/dev/full", "No space left on device")],
    ids=["head", "full"],
)
def test_a_run_with_no_output_left_stops(redirection, said):
    outcome = run("bash", "-o", "pipefail", "-c", f'"$0" "$@" {redirection}', NCCLBENCH, *ON_MPI, *ENDLESS)
    assert outcome.code == 3, outcome
    assert outcome.err.count(f"error run.write-failed: cannot write standard output: {said}") == 1, outcome


@pytest.mark.parametrize("backend", [ON_MPI, ON_STAND_IN], ids=["mpi", "nccl"])
def test_a_standard_output_that_nobody_reads_is_named(tmp_path, backend):
    unread, pipe = os.pipe()
    command = [str(word) for word in (NCCLBENCH, *backend, *ENDLESS, "-T", 2, "--json", tmp_path / "r.json")]
    verbose = environment(NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS="ALL")
    with open(unread), open(pipe, "w") as output:
        ended = subprocess.run(
            command, stdout=output, stderr=subprocess.PIPE, env=verbose, text=True, timeout=120
        )
    assert (
        ended.returncode == 3
        and "error run.write-failed: writing standard output has been blocked" in ended.stderr
    )
    assert load_report(tmp_path / "r.json")["findings"][0]["id"] == "run.write-failed"


def test_a_fifo_without_a_reader_is_named_and_the_other_file_is_written(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    outcome = run(NCCLBENCH, *ON_MPI, "-e", 8, "-T", 2, "--json", "fifo", "-J", "other.json", cwd=tmp_path)
    assert outcome.code == 3 and "status     ok" in outcome.out, outcome
    assert "error run.write-failed: writing fifo has been blocked" in outcome.err
    assert json.loads((tmp_path / "other.json").read_text())["results"]


def test_accept_refuses_one_file_for_two_outputs(tmp_path):
    outcome = run(
        NCCLBENCH, "accept", *ON_MPI, "--good-hosts", "hosts", "--bad-hosts", "./hosts", cwd=tmp_path
    )
    assert outcome.code == 2 and "./hosts is named for two outputs" in outcome.err, outcome


def test_accept_writes_its_other_files_where_one_fails(tmp_path):
    files = ("--junit", "/dev/full", "--good-hosts", tmp_path / "good", "--json", tmp_path / "r.json")
    outcome = lab("mpiexec", NCCLBENCH, "accept", "-e", "64K", *files, networks=["eth0:rate=100mbit"])
    assert outcome.code == 3 and "error run.write-failed: cannot write /dev/full" in outcome.err, outcome
    assert (tmp_path / "good").exists() and load_report(tmp_path / "r.json")["verdicts"]
    assert outcome.out.count("\nstatus ") == 1


@pytest.mark.parametrize("flags", [("accept", "--html"), ("-e", 8, "-J")], ids=["accept", "sweep"])
@pytest.mark.variants
def test_a_folder_that_is_stuck_from_the_start_is_named(tmp_path, flags):
    (tmp_path / "out.stuck").touch()
    stuck = ("env", f"LD_PRELOAD={BUILD}/libstuck-folder.so", f"STUCK_FOLDER={tmp_path}/out")
    outcome = mpiexec(2, *stuck, NCCLBENCH, *flags, tmp_path / "out/file", *ON_MPI, "-T", 2)
    assert outcome.code == 3, outcome
    assert (
        f"error run.write-failed: writing {tmp_path}/out/file has been blocked" in outcome.out + outcome.err
    )


@pytest.mark.alone
def test_an_endless_run_keeps_a_small_report_and_sums_up_every_cycle():
    until_dropped = 'until grep -q "were dropped" "$REPORT"; do sleep 0.1; done; sleep 1; kill $LAUNCHER'
    job = disturbed_job(until_dropped, *ON_MPI, "-e", "1K", "-f", 2, "-n", 1, "-w", 0, "-N", 0, hosts=1)
    assert job.report["status"] == "incomplete" and "in all cycles" in job.out + job.err, job
    assert job.first["fix"].startswith("-N 0 runs until a signal")
    assert len(job.rows) < 1100 and job.rows[0]["cycle"] == 0
    assert sum("were dropped" in note for note in job.report["notes"]) == 1
    first = job.report["cycles"][0]
    kept = [row["time_us"] for row in job.rows if (row["bytes"], row["in_place"]) == (first["bytes"], False)]
    assert first["count"] == job.rows[-1]["cycle"] + 1 > len(kept)
    assert first["min_us"] <= min(kept) and max(kept) <= first["max_us"]


def test_cycles_repeat_the_whole_sweep_and_the_perf_names_keep_their_order():
    flags = (*ON_MPI, "-b", 64, "-e", 64, "-n", 1, "-N", 3, "-o", "all")
    own, theirs = local_job(2, *flags), local_job(2, *flags, program=BUILD / "all_reduce_perf")
    cycles = [row["cycle"] for row in own.rows]
    assert cycles == sorted(cycles) and [row["cycle"] for row in theirs.rows[:8]] == [0, 0, 1, 1, 2, 2, 0, 0]
    times = sorted(row["time_us"] for row in own.rows if (row["op"], row["in_place"]) == ("sum", False))
    assert [own.report["cycles"][0][key] for key in ("min_us", "median_us", "max_us")] == times


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(200))
def test_one_or_two_faults_at_random_times(tmp_path, seed, record_property):
    chance = random.Random(seed)
    faults = chance.sample(sorted(FAULTS), chance.choice([1, 2]))
    causes = [cause(fault, chance.randrange(3)) for fault in faults]
    action = f" || true; sleep {chance.uniform(0, 1):.2f}; ".join(causes) + " || true"
    outcome = faulty_run(tmp_path, action, *SECONDS_OF_ROWS, delay=chance.uniform(0, 1))
    record_property("seconds", outcome.aftermath["seconds"])
    signs = [FAULTS[fault][1] for fault in faults]
    if faults == ["signal", "stop"] and causes[1] == cause("stop", 0):
        signs.append(KILLED_BY_MPIEXEC)
    assert any(sign in outcome.out + outcome.err for sign in signs), (causes, outcome)
    assert outcome.aftermath["seconds"] < TIMEOUT + 20 and not outcome.aftermath["left"], (causes, outcome)
