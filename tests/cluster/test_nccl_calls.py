"""What NCCL is asked for, as the stand-in logs it, and what is reported of NCCL's answers."""

import json
import re
from collections import Counter

import pytest
from jobs import ON_GPUS, ON_STAND_IN, assert_verified, emulated_as, gpu_job, lab_job, local_job, mpiexec
from support import BUILD, EMULATED, NCCLBENCH, STAND_IN, run, validate

ONE_SIZE = ("-b", "4K", "-e", "4K")


def logged(directory, *arguments, ranks=2, name=None, env=None):
    """Runs a job, and returns it with the log of one of its processes."""
    log = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,COLL", "NCCL_DEBUG_FILE": f"{directory}/%p.log"}
    program = emulated_as(name, directory) if name else EMULATED
    job = gpu_job(ranks, *arguments, program=program, env=log | (env or {}))
    return job, (directory / f"{job.report['processes'][0]['pid']}.log").read_text()


def calls_in(log):
    return Counter((name, int(count)) for name, count in re.findall(r"NCCL INFO (\w+): count (\d+)", log))


@pytest.mark.parametrize(
    ("name", "version", "flags", "config"),
    [
        ("all_reduce_perf", "23007", (), "nvlinkCentricSched=1"),
        ("sendrecv_perf", "23007", (), "nvlinkCentricSched=1 maxP2pPeers=2"),
        ("sendrecv_perf", "22809", ("-x", 0), "CTAPolicy=0 nvlinkCentricSched=1"),
        (None, "22707", ("-x", 1), "CTAPolicy=1"),
        (None, "22707", ("-x", 2), ""),
    ],
)
def test_the_communicator_is_configured_as_nccl_tests_does_it(tmp_path, name, version, flags, config):
    job, log = logged(tmp_path, *ONE_SIZE, *flags, name=name, env={"STAND_IN_VERSION": version})
    assert re.search(r"Comm config: ?(.*)", log)[1] == config
    keys = {
        "CTAPolicy": "cta_policy",
        "nvlinkCentricSched": "nvlink_centric_sched",
        "maxP2pPeers": "max_p2p_peers",
    }
    recorded = [
        f"{field}={job.report['options'][key]}" for field, key in keys.items() if key in job.report["options"]
    ]
    assert " ".join(recorded) == config
    assert any("is ignored" in note for note in job.report["notes"]) == (flags == ("-x", 2))


def test_a_release_without_a_configuration_still_starts():
    assert_verified(gpu_job(2, *ONE_SIZE, "-n", 1, env={"STAND_IN_VERSION": "21212"}))


@pytest.mark.parametrize("name", ["all_reduce_perf", None])
def test_a_size_gets_as_many_calls_as_in_nccl_tests(tmp_path, name):
    _, log = logged(tmp_path, "-b", "4K", "-e", "8K", "-f", 2, "-w", 50, "-n", 20, "-N", 2, name=name)
    each_row = 1 + 20 + 1
    assert [calls_in(log)["AllReduce", count] for count in (1024, 2048)] == [50 + 2 * 2 * each_row] * 2


def test_nccl_tests_names_warm_up_by_doubling_whatever_the_step(tmp_path):
    _, log = logged(tmp_path, "-b", "4K", "-e", "16K", "-f", 4, "-w", 5, "-n", 1, name="all_reduce_perf")
    assert [calls_in(log)["AllReduce", count] for count in (1024, 2048, 4096)] == [11, 5, 11]


@pytest.mark.parametrize(
    ("algorithm", "collective", "functions"),
    [
        ("Ring", "all_gather", {"AllGather", "AllReduce"}),
        ("PAT", "all_gather", {"AllGather"}),
        ("PAT", "sendrecv", {"Send", "Recv"}),
    ],
)
def test_the_barrier_opens_no_needless_connections(tmp_path, algorithm, collective, functions):
    job, log = logged(
        tmp_path, "--collective", collective, *ONE_SIZE, "-n", 2, ranks=3, env={"NCCL_ALGO": algorithm}
    )
    assert_verified(job)
    assert {function for function, _ in calls_in(log)} == functions


def test_a_collective_that_nccl_algo_rules_out_is_skipped_but_a_run_of_nothing_else_fails():
    tree = {"NCCL_ALGO": "Tree"}
    job = gpu_job(2, "--collective", "all_reduce,all_gather", *ONE_SIZE, "-n", 1, env=tree)
    assert {row["collective"] for row in assert_verified(job)} == {"all_reduce"}
    assert job.rows[-1]["skipped"] == "NCCL_ALGO=Tree has no algorithm for all_gather"
    alone = gpu_job(2, "--collective", "all_gather", *ONE_SIZE, env=tree)
    assert (alone.code, "has no algorithm for all_gather" in alone.err) == (2, True), alone


@pytest.mark.parametrize(
    ("asked", "env", "used"),
    [
        ("2", {"STAND_IN_VERSION": "23007"}, "2"),
        ("2", {"STAND_IN_VERSION": "23007", "NCCL_WIN_ENABLE": "0"}, "0"),
        ("2", {"STAND_IN_VERSION": "22809"}, "1"),
        ("1", {}, "1"),
        ("1", {"NCCL_LOCAL_REGISTER": "0"}, "0"),
    ],
)
def test_only_the_registration_that_nccl_made_is_reported(asked, env, used):
    job = gpu_job(2, *ONE_SIZE, "-n", 1, "-R", asked, env=env)
    assert job.report["options"]["local_register"] == used, job
    assert ("did not register" in job.out) == (asked != used)


def test_the_version_line_of_an_old_nccl_spoils_no_output():
    old = {"STAND_IN_VERSION": "22105"}
    command = (NCCLBENCH, *ON_STAND_IN, *ONE_SIZE, "-n", 1)
    assert validate(json.loads(mpiexec(2, *command, "--json", "-", env=old).out))["status"] == "ok"
    assert "NCCL version" not in mpiexec(2, *command, env=old).out
    assert mpiexec(2, *command, env=old | {"NCCL_DEBUG": "VERSION"}).out.count("NCCL version") == 1


@pytest.mark.parametrize("level", ["WARN", "INFO"])
def test_the_last_lines_of_a_nccl_that_exits_are_passed_on(level):
    env = {"STAND_IN_FAULT": "exit", "STAND_IN_WARNING": "the last words", "NCCL_DEBUG": level}
    assert "NCCL WARN the last words" in run(NCCLBENCH, *ON_STAND_IN, *ONE_SIZE, env=env).out


def test_a_log_file_of_a_process_s_own_is_whole_after_a_crash(tmp_path):
    log = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "COLL", "NCCL_DEBUG_FILE": f"{tmp_path}/%p.log"}
    assert run(NCCLBENCH, *ON_STAND_IN, *ONE_SIZE, env=log | {"STAND_IN_FAULT": "crash,bytes=1024"}).code != 0
    (written,) = tmp_path.glob("*.log")
    assert "AllReduce: count 1024" in written.read_text().splitlines()[-1]


def test_a_preloaded_library_is_the_one_that_is_measured():
    if b"san_init" in STAND_IN.read_bytes():
        pytest.skip("a sanitizer's runtime must be the first library")
    command = (f"LD_PRELOAD={STAND_IN}", NCCLBENCH, "--backend", "nccl", "--buffers", "host")
    job = local_job(2, *command, *ONE_SIZE, "-n", 1, program="env")
    assert_verified(job)
    assert job.report["processes"][0]["nccl_library"] == str(STAND_IN)


SRUN_TASK = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "2", "SLURM_JOB_ID": "7"}


def test_srun_tasks_with_several_gpus_each_stay_independent(tmp_path):
    outcome = run(emulated_as("all_reduce_perf", tmp_path), *ON_GPUS, *ONE_SIZE, "-g", 2, env=SRUN_TASK)
    assert (outcome.code, outcome.out.count("#  Rank ")) == (0, 2), outcome
    assert "# warning launch.not-one-job: each task tests only its own GPUs" in outcome.err


@pytest.mark.parametrize(
    ("name", "gpus"), [("all_reduce_perf", 1), ("all_reduce_perf_mpi", 2), ("ncclbench", 2)]
)
def test_other_tasks_that_form_no_job_are_refused(tmp_path, name, gpus):
    first_task = SRUN_TASK | {"SLURM_PROCID": "0"}
    outcome = run(emulated_as(name, tmp_path), *ON_GPUS, *ONE_SIZE, "-g", gpus, env=first_task)
    assert (outcome.code, "error launch.not-one-job" in outcome.err) == (2, True), outcome


@pytest.mark.parametrize(
    ("flags", "env", "word"),
    [
        ((), {"STAND_IN_FAULT": "corrupt"}, "run.wrong-values"),
        (("-T", 1), {"STAND_IN_FAULT": "block"}, "run.hang"),
        (("-d", "f8e4m3"), {"STAND_IN_VERSION": "22105"}, "skipped"),
        (("--no-such-option",), {}, "no-such-option"),
    ],
)
def test_under_nccl_tests_names_every_line_but_a_row_is_a_comment(flags, env, word):
    outcome = run(BUILD / "all_reduce_perf", *ON_STAND_IN, *ONE_SIZE, "-g", 2, *flags, env=env)
    assert word in outcome.err, outcome
    for line in (outcome.out + outcome.err).splitlines():
        assert line.startswith("#") or line.split()[:2] == ["4096", "1024"], outcome


def test_explain_reads_findings_that_were_printed_as_comments():
    outcome = run(
        BUILD / "all_reduce_perf", *ON_STAND_IN, *ONE_SIZE, "-T", 1, env={"STAND_IN_FAULT": "block"}
    )
    explained = run(NCCLBENCH, "explain", "-", stdin=outcome.out + outcome.err)
    assert explained.out.startswith("error run.hang: no progress for 1 s"), explained


def test_one_slow_call_does_not_end_a_sweep():
    hiccup = {"STAND_IN_FAULT": "slow,ms=1100,bytes=4096,times=1"}
    job = local_job(1, *ON_STAND_IN, "-w", 0, "-f", 512, "-b", 8, env=hiccup)
    assert [row["bytes"] for row in assert_verified(job)][::2] == [8, 4096, 2**21]
    assert job.rows[2]["time_us"] < 1e6


@pytest.mark.parametrize(
    ("flags", "combine"), [((), max), (("-a", 1), lambda times: sum(times) / len(times))]
)
def test_an_isolated_call_with_a_root_takes_as_long_as_its_slowest_rank(flags, combine):
    size = ("-b", "1M", "-e", "1M", "-n", 3, "--no-probe")
    job = lab_job("--collective", "broadcast", *size, *flags, networks=["eth0:rate=400mbit"])
    for row in assert_verified(job):
        assert row["time_us"] == pytest.approx(combine(row["rank_times_us"]), rel=1e-4)


@pytest.mark.parametrize(
    "network", ["IB", "IBext_v8", "NCCL RDMA Plugin v10", "gIB", "AWS Libfabric", "Socket"]
)
def test_rdma_is_recognised_whatever_the_plug_in_calls_it(network):
    env = {"STAND_IN_NETWORK": network, "STAND_IN_ADAPTER": "mlx5_1", "NCCL_SOCKET_IFNAME": "eth0"}
    job = lab_job(*ON_STAND_IN, *ONE_SIZE, "-n", 1, "--require", "rdma", env=env)
    is_rdma = network != "Socket"
    assert job.report["processes"][0]["nccl"]["devices_used"] == ["mlx5_1" if is_rdma else "eth0"]
    assert job.code == (0 if is_rdma else 1), job


def test_accept_tests_single_hosts_where_nccl_algo_needs_several():
    env = {"NCCL_ALGO": "COLLNETCHAIN", "NCCL_SOCKET_IFNAME": "eth0", "NCCL_GRAPH_FILE": "/graph.xml"}
    job = lab_job("accept", *ON_STAND_IN, "-e", "64K", slots=2, env=env)
    assert [
        test["failure"] for test in job.report["groups"] + job.report["pairs"] if test["failure"]
    ] == [], job
    assert {test["ranks"] for test in job.report["groups"]} >= {2}
    assert sum("single hosts and pairs were tested" in note for note in job.report["notes"]) == 2
