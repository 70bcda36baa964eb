"""`replay` and `--trace` under real mpiexec."""

import json

import pytest
from jobs import ON_MPI, ON_STAND_IN, lab_job, local_job, pinned_to
from lab import lab
from samples import save
from support import NCCLBENCH, run
from traces import dry_run, horovod_timeline, pytorch_trace, totals

GRADIENTS = "".join(f"layer{number} {size}\n" for number, size in enumerate([4, 40_000, 1022, 300_000, 52]))
EXCHANGES = ("--strategy", "all", "--fusion", "0,64K,1M", "-n", 2)


@pytest.mark.parametrize("backend", [ON_MPI, ON_STAND_IN], ids=["mpi", "stand-in"])
def test_a_job_of_sixteen_ranks_on_four(backend, tmp_path):
    calls = [
        {"collective": "allreduce", "elements": 1001, "dtype": "BFloat16", "ranks": (0, 1)},
        {"collective": "_reduce_scatter_base", "elements": 4096, "ranks": range(0, 16, 2)},
        {"collective": "_allgather_base", "elements": 256},
        {"collective": "all_to_all", "elements": 640},
        {"collective": "send", "elements": 10},
        {"collective": "shuffle", "elements": 10},
    ]
    trace = save(tmp_path / "trace.json", pytorch_trace(calls, world=16, steps=2))
    job = local_job(4, "replay", trace, *backend, "-n", 2)
    assert job.code == 0, job
    assert {row["wrong"] for row in job.rows} == {0}
    groups = {
        name: sorted(row["group"] for row in job.rows if row["collective"] == name)
        for name in ("all_reduce", "reduce_scatter", "all_gather")
    }
    assert groups == {"all_reduce": [0, 2], "reduce_scatter": [0, 1], "all_gather": [0]}
    assert {row["bytes"] for row in job.rows if row["collective"] == "all_gather"} == {16 * 1024}
    assert job.report["workload"]["replayed_communication_us"] > 0
    assert "groups of 8 ranks, 2 apart are mapped to groups of 2 ranks, 2 apart" in job.out
    assert "not replayed: 2 calls of shuffle" in job.out and "300 us in the trace" in job.out
    assert ("lacks bfloat16" in job.out) == (backend == ON_MPI)


@pytest.mark.parametrize("backend", [ON_MPI, ON_STAND_IN], ids=["mpi", "stand-in"])
def test_every_exchange_on_two_hosts(backend, tmp_path):
    tensors = save(tmp_path / "tensors", GRADIENTS)
    job = lab_job("replay", tensors, *backend, *EXCHANGES, slots=2, launcher=pinned_to("eth0"))
    assert job.code == 0, job
    workload = job.report["workload"]
    assert [(own["calls"], own["wrong"]) for own in workload["exchanges"]] == [
        (calls, 0) for calls in (5, 3, 1, 5, 1, 3, 3)
    ]
    assert f"HOROVOD_FUSION_THRESHOLD={workload['best_fusion_bytes']}" in job.out
    assert "eth0" in {traffic["interface"] for traffic in job.report["ranks"][0]["traffic"]}


def test_uneven_hosts_skip_only_two_dimensional(tmp_path):
    job = lab_job("replay", save(tmp_path / "tensors", GRADIENTS), *EXCHANGES, slots=2, launcher=("-np", 3))
    assert [own["wrong"] for own in job.report["workload"]["exchanges"]] == [0] * 6 + [None], job


def test_a_wrong_sum_in_an_exchange_fails_the_run(tmp_path):
    # No tensor is as large as the fault needs: only the packed buffer is.
    fault = {"STAND_IN_FAULT": "corrupt,rank=1,bytes=320000"}
    job = local_job(
        2,
        "replay",
        save(tmp_path / "tensors", GRADIENTS),
        *ON_STAND_IN,
        "--strategy",
        "naive,flat",
        "-n",
        1,
        env=fault,
    )
    assert (job.code, job.first["id"], job.first["ranks"]) == (1, "run.wrong-values", [1]), job
    assert [own["wrong"] for own in job.report["workload"]["exchanges"]] == [0, 1]


def test_a_hang_in_an_exchange_keeps_the_step(tmp_path):
    fault = {"STAND_IN_FAULT": "block,rank=1,bytes=320000"}
    job = local_job(
        2,
        "replay",
        save(tmp_path / "tensors", GRADIENTS),
        *ON_STAND_IN,
        "--strategy",
        "flat",
        "-T",
        3,
        env=fault,
    )
    assert (job.code, job.report["ending"]) == (3, "stall"), job
    assert job.report["workload"]["replayed_communication_us"] > 0


def test_a_missing_trace_is_said_once():
    job = local_job(3, "replay", "no-such-trace")
    assert job.code == 2 and job.err.count("no-such-trace") == 1, job


def test_replays_are_compared_by_their_step(tmp_path):
    timeline = save(tmp_path / "timeline.json", horovod_timeline([1000, 20], 2))
    plan = save(
        tmp_path / "plan.toml",
        'hosts = "localhost:2"\nrepeats = 1\n[[configuration]]\nname = "a"\n[[configuration]]\nname = "b"\n',
    )
    outcome = run(NCCLBENCH, "matrix", plan, "--out", tmp_path / "out", "--", "replay", timeline, "-n", 2)
    assert outcome.code == 0 and outcome.out.count("s a step") >= 2, outcome

    report = json.loads((tmp_path / "out/reports/a/1.json").read_text())
    old = save(tmp_path / "old.json", report)
    report["workload"]["replayed_communication_us"] *= 3
    outcome = run(NCCLBENCH, "compare", old, save(tmp_path / "new.json", report))
    assert outcome.code == 1 and "3.00 times the time a step" in outcome.out, outcome

    report["workload"]["collectives"]["all_reduce"]["calls"] *= 2
    outcome = run(NCCLBENCH, "compare", old, save(tmp_path / "other.json", report))
    assert outcome.code == 2 and "the workload differs" in outcome.err, outcome


def test_traces_share_one_clock_and_can_be_replayed(tmp_path):
    # In a time namespace, the second host's clock is an hour ahead.
    if lab("unshare", "--time", "--monotonic=3600", "true").code != 0:
        pytest.skip("there are no time namespaces here")
    shifted = 'test "$OMPI_COMM_WORLD_RANK" = 0 || set -- unshare --time --monotonic=3600 "$@"; exec "$@"'
    job = lab_job(
        "-c",
        shifted,
        "sh",
        NCCLBENCH,
        "-b",
        "1K",
        "-e",
        "4K",
        "-n",
        50,
        "--trace",
        tmp_path / "traces",
        program="sh",
    )
    assert job.code == 0, job
    traces = [
        json.loads((tmp_path / f"traces/{name}.pt.trace.json").read_text()) for name in ("n1_0", "n2_1")
    ]
    slack_us = 2 * traces[1]["ncclbench"]["clock_error_us"]
    calls = [
        [event for event in trace["traceEvents"] if event["name"].endswith(":all_reduce")] for trace in traces
    ]
    assert len(calls[0]) == 9 and slack_us < 1e6
    for first, second in zip(*calls, strict=True):  # no all_reduce ends before both ranks have begun it
        assert (
            max(first["ts"], second["ts"])
            <= min(own["ts"] + own["dur"] for own in (first, second)) + slack_us
        )
    assert totals(dry_run(tmp_path / "traces")["workload"]) == {"all_reduce": (9, 3 * 7 * 1024)}


def test_a_trace_directory_that_cannot_be_made_is_refused_first(tmp_path):
    job = local_job(2, "--trace", save(tmp_path / "file", "") / "traces")
    assert job.code == 2 and "--trace: cannot make" in job.err and "all_reduce" not in job.out, job
