"""The NCCL backend on CUDA buffers, with the program's own kernels, on the emulated CUDA runtime."""

import pytest
from jobs import ON_GPUS, assert_verified, gpu_job, local_job
from support import EMULATED

SIZES = ("-b", 64, "-e", "64K", "-f", 32)
ONE_SIZE = ("-b", "4K", "-e", "4K")
LATE_STREAMS = {"EMULATED_CUDA_DELAY_US": "2000"}


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@pytest.mark.parametrize("flags", ["", "-g 2", "-t 2", "-G 2", "-R 1", "-R 2", "-I 1"])
def test_every_collective_verifies(ranks, flags):
    job = gpu_job(ranks, "--collective", "all", *SIZES, "-n", 3, *flags.split())
    measured = assert_verified(job)
    assert (job.report["buffers"], job.report["status"]) == ("cuda", "ok")
    assert len({row["collective"] for row in measured}) == (9 if ranks == 3 else 10)
    gpus = {gpu["uuid"] for process in job.report["processes"] for gpu in process["gpus"]}
    assert len(gpus) == len(job.report["ranks"]) == ranks * (2 if flags[:2] in ("-g", "-t") else 1)


@pytest.mark.parametrize(
    "flags", ["-t 2 -g 2 -p 1 -G 2", "-z 1", "-z 2", "-z 3", "-m 3 --collective all_reduce", "-u 3"]
)
def test_other_ways_to_drive_the_streams(flags):
    assert_verified(gpu_job(2, "--collective", "all", *SIZES, "-n", 3, *flags.split()))


def test_the_kernels_fill_and_check_every_type_and_operation():
    job = gpu_job(3, "-d", "all", "-o", "all", "-b", 5000, "-e", 5000, "-n", 1, "-u", 1)
    assert len({(row["datatype"], row["op"]) for row in assert_verified(job)}) == 12 * 6


def test_streams_that_run_late_change_no_value():
    assert_verified(gpu_job(2, "--collective", "all", *ONE_SIZE, "-n", 2, env=LATE_STREAMS))


@pytest.mark.parametrize("flags", ["", "-G 1"])
def test_one_wrong_element_is_found_on_a_late_stream(flags):
    """Without the stream synchronisation after the check, the host would read the count too early."""
    job = gpu_job(
        3, *ONE_SIZE, "-n", 1, *flags.split(), env=LATE_STREAMS | {"STAND_IN_FAULT": "corrupt,rank=1"}
    )
    assert (job.code, job.first["id"]) == (1, "run.wrong-values"), job
    assert [row["wrong_ranks"] for row in job.rows] == [[{"rank": 1, "count": 1, "first_index": 5}]] * 2


@pytest.mark.parametrize("flags", ["", "-G 2", "-I 1", "-z 2", "-z 3", "-g 2"])
def test_a_time_covers_the_work_on_the_gpu(flags):
    """Each call takes at least 20 ms in its stream, and almost nothing to queue."""
    job = gpu_job(1, *ONE_SIZE, "-n", 4, *flags.split(), env={"STAND_IN_FAULT": "slow,ms=20,bytes=1024"})
    for row in assert_verified(job):
        assert row["percentiles"]["min_us"] >= 20_000 * (0.5 if flags == "-I 1" else 1)
        assert row["time_us"] >= 20_000


def test_a_gpu_with_little_memory_runs_what_fits():
    small = {"EMULATED_CUDA_MEMORY_MB": "16"}
    shrunk = gpu_job(1, "-f", 8, "-n", 1, env=small)
    assert 2**20 <= assert_verified(shrunk)[-1]["bytes"] <= 4 * 2**20
    assert "for lack of memory" in shrunk.report["notes"][0]
    refused = gpu_job(1, "-e", "64M", env=small)
    assert (refused.code, "too little GPU memory for a size of 64 MiB" in refused.err) == (2, True), refused


def test_host_buffers_still_work_beside_the_runtime():
    assert_verified(local_job(2, *ON_GPUS, "--buffers", "host", *SIZES, "-n", 2, program=EMULATED))


@pytest.mark.repeated(20)
def test_accept_passes_healthy_gpus():
    job = local_job(2, "accept", *ON_GPUS, "-e", "64K", program=EMULATED)
    assert (job.code, [verdict["verdict"] for verdict in job.report["verdicts"]]) == (0, ["pass"]), job


@pytest.mark.parametrize(("version", "alarms"), [("23007", []), ("22809", ["gpu.duplicate"])])
def test_ranks_may_share_a_gpu_where_nccl_allows_it(version, alarms):
    shared = {"NCCL_TESTS_DEVICE": "0", "NCCL_MULTI_RANK_GPU_ENABLE": "1", "STAND_IN_VERSION": version}
    job = gpu_job(2, "-e", 8, "-n", 1, env=shared)
    assert [alarm for alarm in job.alarms if alarm.startswith("gpu.")] == alarms, job
