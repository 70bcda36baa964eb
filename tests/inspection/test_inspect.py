"""`inspect` on jobs that need no PyTorch. It runs only in a lab, which has a process namespace of its own."""

import json
import os
import shutil
import sys

import pytest
import running
from dumps import MadeUpJob
from hardware import add_adapter
from jobs import Job
from lab import LAB, lab
from logs import explain_path
from support import BUILD, NCCLBENCH, ROOT, load_report

RAS_REPLIES = ROOT / "tests/fixtures/real-nccl"
INSPECT = f"{NCCLBENCH} inspect --duration 1 --json report.json"


def in_lab(directory, script, **options):
    """`rank N FLAGS` starts an idle rank of three on $HOST, and sets $PID."""
    shutil.copy(BUILD / "libcount-control-bytes.so", directory / "library")
    (directory / "library").rename(directory / f"libnccl.so.{options.pop('release', '2.30.7')}")
    rank = (
        "rank() { number=$1; shift; rm -f pid; RANK=$number WORLD_SIZE=${SIZE:-3} "
        f"MASTER_ADDR=n1 MASTER_PORT=${{PORT:-29500}} {LAB} on ${{HOST:-n1}} "
        f'{sys.executable} {ROOT}/tests/inspection/idle_rank.py "$PWD"/libnccl.so.* "$@" >pid & '
        "until [ -s pid ]; do sleep 0.02; done; PID=$(cat pid); }\n"
    )
    outcome = lab("bash", "-c", rank + script, cwd=directory, **options)
    report = directory / "report.json"
    return Job(outcome.code, outcome.out, outcome.err, load_report(report) if report.exists() else None)


def inspected_mpi_job(directory, action="true", flags="-H n1,n2,n3", **options):
    """The job is this program's own sweep without its watchdog."""
    sweep = ("mpiexec", "--mca", "btl_tcp_if_include", "data", NCCLBENCH, *running.ENDLESS, "-T", 0)
    steps = f"{action}; sleep 1; {INSPECT} {flags} >out 2>&1; echo $? >code; "
    steps += "kill -KILL $RANK0 $RANK1 $RANK2; true"
    command = (sys.executable, running.__file__, steps, 0, *sweep, "--json", "sweep.json")
    lab(*command, hosts=3, networks=["mgmt", "data:rate=100mbit"], cwd=directory, **options)
    texts = (directory / "code").read_text(), (directory / "out").read_text()
    return Job(int(texts[0]), texts[1], "", load_report(directory / "report.json"))


def test_a_healthy_mpi_job_and_its_nic(tmp_path):
    job = inspected_mpi_job(tmp_path, flags="-H n1,n2,n3 -p 2222", sshd=2222)
    assert (job.code, job.report["findings"], job.report["job_state"]["movement"]) == (0, [], "moving"), job
    assert (job.report["kind"], job.report["launcher"], job.report["rank_count"]) == ("inspect", "mpiexec", 3)
    assert "the job is moving" in job.out and "over data (tcp) from n[1-3]" in job.out


@pytest.mark.parametrize(
    ("action", "cause"),
    [("kill -STOP $RANK1", "run.hang"), (f"{LAB} cause link-down:host=n2", "net.unreachable")],
)
def test_an_mpi_job_that_hangs(tmp_path, action, cause):
    job = inspected_mpi_job(tmp_path, f"sleep 1; {action}; sleep 1")
    assert (job.code, job.first["id"], job.first["ranks"], job.first["hosts"]) == (1, cause, [1], ["n2"]), job


def test_one_host_of_a_job_does_not_call_the_others_gone(tmp_path):
    job = inspected_mpi_job(tmp_path, "sleep 1; kill -STOP $RANK1", flags="")
    assert (job.first["ranks"], "--hostfile" in job.first["fix"], "1 of 3" in job.out) == (
        [],
        True,
        True,
    ), job


def test_workers_are_left_out_and_only_listed_settings_are_read(tmp_path):
    job = in_lab(
        tmp_path,
        f"export HF_TOKEN=hunter2 DATASET=private NCCL_DEBUG=WARN; rank 0 --worker; rank 1; {INSPECT}",
    )
    assert [rank["rank"] for rank in job.report["job_state"]["ranks"]] == [0, 1], job
    assert job.report["processes"][0]["settings"]["NCCL_DEBUG"] == "WARN"
    assert "hunter2" not in json.dumps(job.report) and "private" not in json.dumps(job.report)
    assert (job.code, job.alarms, job.report["job_state"]["movement"]) == (0, [], "unknown"), job


def test_of_several_jobs_one_must_be_chosen(tmp_path):
    script = f"rank 0; PORT=29600 rank 0; kill -STOP $PID; {INSPECT}; echo code $?; "
    script += f"{INSPECT} --only n1:29500; echo code $?; {INSPECT} --pid $PID"
    job = in_lab(tmp_path, script)
    assert "several jobs" in job.err and "--only n1:29600" in job.err, job
    assert (job.out.count("code 2"), job.out.count("code 0"), job.code, job.report["job_id"]) == (
        1,
        1,
        1,
        "n1:29600",
    ), job


def test_hosts_that_run_different_jobs_are_not_merged(tmp_path):
    job = in_lab(tmp_path, f"rank 0; HOST=n2 PORT=29600 rank 0; {INSPECT} -H n1,n2")
    assert (job.code, "run different jobs" in job.err) == (2, True), job


def test_ranks_in_containers_are_seen_from_the_machine(tmp_path):
    job = in_lab(tmp_path, f"HOST=n2 rank 0; HOST=n3 rank 1; kill -STOP $PID; {INSPECT}", hosts=3)
    assert (job.first["ranks"], job.first["hosts"]) == ([1], ["n3"]), job


def test_a_host_that_cannot_be_reached_is_named_and_the_rest_go_on(tmp_path):
    job = in_lab(tmp_path, f"rank 0; {INSPECT} -H n1,n7")
    assert (job.code, len(job.report["processes"])) == (0, 1) and "n7 was not inspected" in job.out, job


@pytest.mark.parametrize(
    ("flags", "cause"), [("", "no rank was found"), ("--pid 1", "no rank"), ("--duration 0", "1s")]
)
def test_nothing_to_inspect(tmp_path, flags, cause):
    job = in_lab(tmp_path, f"{NCCLBENCH} inspect {flags}")
    assert (job.code, cause in job.out + job.err) == (2, True), job


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be two users")
def test_another_user_s_job(tmp_path):
    as_nobody = (
        f"cp {NCCLBENCH} /dev/shm; setpriv --reuid 65534 --regid 65534 --clear-groups /dev/shm/ncclbench"
    )
    job = in_lab(tmp_path, f"rank 0; {as_nobody} inspect")
    assert (job.code, "run this as the job's user" in job.out) == (2, True), job


def test_by_default_neither_ras_nor_the_pipe_is_touched(tmp_path):
    MadeUpJob().stop_on_host(2, 8).save(tmp_path / "prepared")
    ranks = "".join(
        f"rank {rank} --dump prepared/trace_{rank} --ras {RAS_REPLIES}/healthy-3-hosts.ncclras.txt; "
        for rank in range(4)
    )
    script = "export SIZE=4 TORCH_NCCL_DEBUG_INFO_PIPE_FILE=pipe_ TORCH_FR_DUMP_TEMP_FILE=trace_; " + ranks
    job = in_lab(
        tmp_path, f"{script}{INSPECT}; ls trace_* ras-commands >touched; {INSPECT} --dump -o page.html"
    )
    assert (tmp_path / "touched").read_text() == "" and not (tmp_path / "ras-commands").exists()
    assert (job.code, job.first["ranks"], job.first["hosts"], job.first["guess"]) == (
        1,
        [2],
        ["n1"],
        False,
    ), job
    assert "rank 2 on n1 is a culprit" in (tmp_path / "page.html").read_text()


def test_an_inspection_that_came_too_late_hides_no_other_evidence(tmp_path):
    assert in_lab(tmp_path, INSPECT).code == 2
    dumps = MadeUpJob().stop_on_host(2, 8).save(tmp_path / "dumps")
    report = explain_path(tmp_path / "report.json", dumps)
    assert (report["findings"][0]["ranks"], "found no rank" in report["notes"][-1]) == ([2], True)


def test_a_job_without_the_pipe(tmp_path):
    job = in_lab(tmp_path, f"rank 0; {INSPECT} --dump --ras")
    assert (job.code, "TORCH_NCCL_DEBUG_INFO_PIPE_FILE" in job.out, "no rank listens" in job.out) == (
        0,
        True,
        True,
    ), job


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        (["rank-skips-call.ncclras.txt"] * 2, [("run.hang", [1], ["n2"])]),
        (["stopped-rank.ncclras.json"] * 2, [("run.hang", [1], ["n2"])]),
        (["healthy-3-hosts.ncclras.txt", "running-job-snapshot.ncclras.txt"], []),
    ],
)
def test_ras_is_asked_twice(tmp_path, replies, expected):
    served = " ".join(str(RAS_REPLIES / reply) for reply in replies)
    job = in_lab(
        tmp_path,
        f"rank 0 --ras {served}; HOST=n2 rank 1; HOST=n3 rank 2; {INSPECT} --ras -H n1,n2,n3",
        hosts=3,
    )
    found = [
        (each["id"], each["ranks"], each["hosts"])
        for each in job.report["findings"]
        if each["severity"] == "error"
    ]
    assert found == expected, job
    assert (
        tmp_path / "ras-commands"
    ).read_text() == "CLIENT PROTOCOL 2\nSET FORMAT json\nVERBOSE STATUS\n" * 2


@pytest.mark.parametrize(
    ("release", "warns", "asks"), [("2.27.3", True, False), ("2.29.7", True, True), ("2.30.7", False, True)]
)
def test_a_release_that_a_query_can_crash(tmp_path, release, warns, asks):
    reply = RAS_REPLIES / "stopped-rank.ncclras.txt"
    job = in_lab(
        tmp_path, f"rank 0 --ras {reply} {reply}; rank 1; kill -STOP $PID; {INSPECT} --ras", release=release
    )
    assert (f"can crash NCCL {release}" in job.err, (tmp_path / "ras-commands").exists()) == (
        warns,
        asks,
    ), job
    assert job.first["ranks"] == [1]


def test_ras_is_not_asked_where_another_job_might_answer(tmp_path):
    reply = RAS_REPLIES / "stopped-rank.ncclras.txt"
    job = in_lab(tmp_path, f"PORT=1 rank 0 --ras {reply}; rank 0 --ras {reply}; {INSPECT} --ras --pid $PID")
    assert "another job listens" in job.out and not (tmp_path / "ras-commands").exists(), job


@pytest.mark.parametrize(("rises", "movement"), [(True, "moving"), (False, "still")])
def test_the_rdma_port_that_the_job_has_open(tmp_path, rises, movement):
    counter = add_adapter(tmp_path, "n1", 0) / "counters/port_xmit_data"
    add_adapter(tmp_path, "n1", 1)
    writer = (
        f"while sleep 0.05; do echo $(($(cat {counter}) + 10000000)) >next; mv next {counter}; done &"
        if rises
        else ""
    )
    job = in_lab(
        tmp_path, f"mount --bind n1 /sys/class; rank 0 --open dev/infiniband/uverbs0; {writer} {INSPECT}"
    )
    assert job.report["job_state"]["movement"] == movement, job
    assert [each["interface"] for each in job.report["ranks"][0]["traffic"]] == ["mlx5_0"] * rises


def test_a_faster_nic_or_port_than_the_one_in_use(tmp_path):
    report = inspected_mpi_job(tmp_path).report

    def first_with(change):
        changed = json.loads(json.dumps(report))
        for host in changed["hosts"]:
            change(host)
        (tmp_path / "changed.json").write_text(json.dumps(changed))
        return explain_path(tmp_path / "changed.json")["findings"][0]

    def with_faster_nic(host):
        next(each for each in host["interfaces"] if each["name"] == "mgmt").update(
            kind="physical", speed_Mbps=100_000
        )

    finding = first_with(with_faster_nic)
    assert (finding["id"], finding["interfaces"], finding["guess"]) == ("nic.slower-path", ["data"], True)
    port = {
        "name": "mlx5_0",
        "adapter": "mlx5_0",
        "state": "ACTIVE",
        "link_layer": "InfiniBand",
        "rate_Gbps": 400,
    }
    assert first_with(lambda host: host.update(rdma_ports=[port]))["id"] == "rdma.fallback-to-tcp"
