"""What cannot work gets one message and exit 2, before anything is measured."""

import shlex

import pytest
from jobs import ON_MPI, ON_STAND_IN, SHARING_CORES, local_job, mpiexec, with_report
from lab import lab
from support import NCCLBENCH, run


def assert_refused(outcome, cause):
    said = [line for line in outcome.err.splitlines() if line.startswith("ncclbench: ")]
    assert (outcome.code, len(said), outcome.out) == (2, 1, ""), outcome
    assert cause in said[0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-b 12Q", "12Q"),
        ("-b -4", "-4"),
        ("-e 99999999999999999999G", "--maxbytes"),
        ("-b 2M -e 1M", "minimum size is above the maximum"),
        ("-b 1 -e 1G -i 1", "100,000 sizes"),
        ("-d float16x", "float16x"),
        ("-o xor", "xor"),
        ("--collective all_reduce,barrier", "barrier"),
        ("-n 0", "--iters"),
        ("-T soon", "--timeout"),
        ("-g 2", "need NCCL"),
        ("-G 4", "--cudagraph"),
        ("-D 1", "--device_implementation"),
        ("--no-such-flag", "--no-such-flag"),
        ("doctr", "doctr"),
    ],
)
def test_a_bad_option(flags, cause):
    assert_refused(run(NCCLBENCH, *ON_MPI, *flags.split()), cause)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-b 12Q", "12Q"),
        ("-b 900000G -e 900000G", "too little host memory"),
        ("--json /no/such/directory/report.json", "/no/such/directory"),
        ("-J /no/such/directory/out.json", "/no/such/directory"),
        ("--collective broadcast -r 3", "--root 3"),
        ("--backend nccl --buffers host --nccl-lib /no/libnccl.so", "/no/libnccl.so"),
    ],
)
def test_a_job_says_it_once(flags, cause):
    assert_refused(mpiexec(3, NCCLBENCH, *ON_MPI, *flags.split()), cause)


def two_programs(first, second):
    return run("mpiexec", *SHARING_CORES, "-np", 1, NCCLBENCH, *first, ":", "-np", 2, NCCLBENCH, *second)


def test_a_bad_option_on_some_ranks_names_them():
    assert_refused(two_programs(ON_MPI, (*ON_MPI, "-d", "nibble")), "ranks 1-2")


def test_ranks_that_would_choose_different_backends():
    assert_refused(two_programs(ON_MPI, ON_STAND_IN), "nccl with host buffers on ranks 1-2")


def test_a_refused_run_leaves_an_older_report_alone(tmp_path):
    report = tmp_path / "report.json"
    report.write_text("last night's")
    assert_refused(mpiexec(2, NCCLBENCH, *ON_MPI, "-b", "900000G", "--json", report), "memory")
    assert report.read_text() == "last night's"


def test_separate_one_rank_jobs_never_give_a_result():
    """As under a launcher that this MPI cannot talk to: its variables say 2 ranks, and MPI says 1."""
    script = 'exec env -i PATH="$PATH" HOME=/ PMI_SIZE=2 PMI_RANK=$OMPI_COMM_WORLD_RANK "$0" "$@"'
    job = with_report(lambda *report: mpiexec(2, "sh", "-c", script, NCCLBENCH, *ON_MPI, *report))
    assert (job.code, job.first["id"], job.rows) == (2, "launch.not-one-job", []), job
    assert job.err.count("launch.not-one-job") == 1


def beside_an_unusable_gpu(*arguments):
    """A lab host whose sysfs shows an NVIDIA GPU, as in a container that was started without --gpus."""
    script = f"""
        mkdir -p /run/pci/0000:1b:00.0 && cd /run/pci/0000:1b:00.0
        echo 0x10de >vendor && echo 0x030200 >class
        mount -t tmpfs none /sys/bus && mkdir -p /sys/bus/pci && ln -s /run/pci /sys/bus/pci/devices
        CUDA_VISIBLE_DEVICES= {shlex.join(map(str, [NCCLBENCH, "-e", 8, *arguments]))}"""
    return lab("sh", "-ec", script, hosts=1)


def test_a_gpu_that_cannot_be_used_is_an_error_with_a_fix():
    outcome = beside_an_unusable_gpu()
    assert (outcome.code, outcome.out) == (2, ""), outcome
    assert "has an NVIDIA GPU" in outcome.err
    assert "--gpus" in outcome.err or "-DNCCLBENCH_CUDA=ON" in outcome.err


def test_host_memory_can_still_be_asked_for_there():
    assert beside_an_unusable_gpu(*ON_MPI).code == 0


def test_cuda_buffers_without_a_gpu():
    job = local_job(2, "--buffers", "cuda", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (job.code, job.out) == (2, ""), job
    assert "CUDA" in job.err


def test_registration_that_an_old_nccl_lacks():
    outcome = mpiexec(2, NCCLBENCH, *ON_STAND_IN, "-e", 8, "-R", 2, env={"STAND_IN_VERSION": "22105"})
    assert (outcome.code, outcome.err.count("-R 2 needs NCCL 2.27")) == (2, 1), outcome
