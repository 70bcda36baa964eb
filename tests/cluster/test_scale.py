"""Jobs of more than 17 processes, in which only the deputies know the whole job."""

import math
import sys

import pytest
from jobs import ON_MPI, ON_STAND_IN, assert_ended, assert_verified, lab_job, local_job, with_report
from lab import LAB, lab
from launchers import on_host
from running import ENDLESS, disturbed_job
from support import BUILD, NCCLBENCH
from traces import pytorch_trace

COUNTER = BUILD / "libcount-control-bytes.so"
TWENTY_RANKS = {"hosts": 5, "slots": 4}
SWEEP = ("-b", 8, "-e", 64, "-n", 2)


def deputies(ranks):
    return {0, *range(1, ranks, math.ceil((ranks - 1) / 16))}


def most_bytes_to_another_rank(job, directory):
    assert job.code in (0, 1), job
    processes = job.report["processes"]
    return max(
        int((directory / str(process["pid"])).read_text())
        for process in processes
        if process["index"] not in deputies(len(processes))
    )


def counted(directory):
    if b"san_init" in COUNTER.read_bytes():
        pytest.skip("a sanitizer's runtime must be the first library")
    directory.mkdir()
    return "env", f"LD_PRELOAD={COUNTER}", f"CONTROL_BYTES_DIR={directory}", NCCLBENCH


def doctor_without_mpi(ranks, directory):
    """On 16 hosts, so that every rank may be the one that probes for its host."""
    each = ranks // 16
    loop = f"""sh -c 'for rank in $(seq FIRST LAST); do
        RANK=$rank WORLD_SIZE={ranks} MASTER_ADDR=n1 MASTER_PORT=29500 "$@" & done; wait' sh "$@" """
    script = "".join(
        on_host(
            host + 1, loop.replace("FIRST", str(host * each)).replace("LAST", str(host * each + each - 1))
        )
        for host in range(16)
    )
    command = ("sh", "-c", script + "wait", "sh", *counted(directory), "doctor", "--no-probe")
    return with_report(lambda *report: lab(*command, *report, hosts=16, timeout=300))


def sweep_under_mpiexec(ranks, directory):
    program, *arguments = counted(directory)
    return local_job(ranks, *arguments, *ON_MPI, *SWEEP, "-T", 600, program=program, timeout=1500)


@pytest.mark.alone  # 256 processes would leave no CPU time for another test
@pytest.mark.parametrize(
    "launch", [doctor_without_mpi, pytest.param(sweep_under_mpiexec, marks=pytest.mark.slow)]
)
def test_control_bytes_hardly_grow_with_the_job(launch, tmp_path, record_property):
    small, large = (
        most_bytes_to_another_rank(launch(ranks, tmp_path / str(ranks)), tmp_path / str(ranks))
        for ranks in (32, 256)
    )
    record_property("bytes", (small, large))
    assert small > 1000 and large < 1.5 * small


def test_the_report_is_whole():
    job = lab_job(*ON_MPI, *SWEEP, **TWENTY_RANKS)
    assert {len(row["rank_times_us"]) for row in assert_verified(job)} == {20}
    assert [rank["host"] for rank in job.report["ranks"]] == [f"n{1 + rank // 4}" for rank in range(20)]
    assert len(job.report["paths"]) == 5 * 4 and all(path["reachable"] for path in job.report["paths"])
    assert all(process["cpu_use"] for process in job.report["processes"])


def test_groups_and_traces(tmp_path):
    launcher = ("-x", "NCCL_TESTS_SPLIT=MOD 4")
    job = lab_job(
        *ON_MPI,
        "-b",
        8,
        "-e",
        8,
        "-n",
        1,
        "--no-probe",
        "--trace",
        tmp_path,
        launcher=launcher,
        **TWENTY_RANKS,
    )
    assert sorted((row["group"], len(row["rank_times_us"])) for row in assert_verified(job)) == [
        (g // 2, 5) for g in range(8)
    ]
    assert len(list(tmp_path.iterdir())) == 20


def test_a_replay_by_hosts(tmp_path):
    (tmp_path / "trace.json").write_text(pytorch_trace([{"collective": "allreduce", "elements": 640}]))
    job = lab_job("replay", tmp_path / "trace.json", *ON_MPI, "-n", 1, "--strategy", "all", **TWENTY_RANKS)
    assert job.code == 0 and {exchange["wrong"] for exchange in job.report["workload"]["exchanges"]} == {
        0
    }, job


@pytest.mark.parametrize("backend", [ON_MPI, ON_STAND_IN], ids=["mpi", "stand-in"])
def test_accept(backend):
    job = lab_job(
        "accept",
        *backend,
        "-e",
        "4K",
        "--rounds",
        1,
        "--tolerance",
        99,
        launcher=("-x", "NCCL_SOCKET_IFNAME=eth0"),
        hosts=2,
        slots=10,
        timeout=300,
    )
    assert [own["verdict"] for own in job.report["verdicts"]] == ["pass"] * 2, job
    assert job.report["groups"][-1]["ranks"] == 20 and len(job.rows[0]["rank_times_us"]) == 20


@pytest.mark.repeated(5)
@pytest.mark.parametrize(
    ("action", "finding", "ranks"),
    [
        ("kill -STOP $RANK0", "run.hang", [0]),
        ("kill -KILL $RANK0", "run.rank-died", [0]),
        ("kill -STOP $RANK0 $RANK1 $RANK6", "run.hang", [0, 1, 6]),
    ],
)
@pytest.mark.variants
@pytest.mark.alone  # beside other jobs of this size, MPI_Init takes longer than the timeout
def test_a_deputy_reports_for_a_lost_first_rank(action, finding, ranks):
    job = disturbed_job(action, *ENDLESS, *ON_MPI, "-T", 4, **TWENTY_RANKS)
    assert_ended(job, finding, ranks=ranks, code=job.code)
    assert job.code != 0 and job.rows and len(job.report["hosts"]) == 5


@pytest.mark.repeated(5)
@pytest.mark.soak
@pytest.mark.alone
def test_a_host_with_no_deputy_is_cut_off():
    """Of 36 ranks, every third is a deputy. So n2, with ranks 2 and 3, has none."""
    cut = f"{sys.executable} {LAB} cause black-hole:host=n2"
    job = disturbed_job(
        cut, "-b", 8, "-e", 8, "-n", 1, "-N", 0, *ON_MPI, "-T", 6, hosts=18, slots=2, timeout=300
    )
    assert (job.first["id"], job.first["hosts"], len(job.report["hosts"])) == (
        "net.unreachable",
        ["n2"],
        18,
    ), job
