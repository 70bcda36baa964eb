"""The limit on open files is never blamed on the cluster."""

import re
import shlex
import sys

import pytest
from jobs import ON_MPI, lab_job, local_job
from running import disturbed_job
from support import NCCLBENCH

ALLTOALL = (*ON_MPI, "--collective", "alltoall", "-b", "64K", "-e", "64K", "-n", 1, "-T", 5, "--no-probe")


def test_the_soft_limit_is_raised():
    job = lab_job("--nofile=32:4096", NCCLBENCH, *ALLTOALL, program="prlimit", hosts=8)
    assert (job.code, job.report["processes"][0]["open_files_limit"]) == (0, 4096), job
    assert "host.open-files" not in job.alarms, job


@pytest.mark.parametrize(
    ("hosts", "slots", "limit"),
    [(8, 1, 40), (1, 9, 36)]
    + [
        pytest.param(*layout, limit, marks=pytest.mark.slow)
        for layout in [(16, 1), (1, 17)]
        for limit in (32, 48, 56)
    ],
)
def test_a_hard_limit_that_is_reached_is_the_only_finding(hosts, slots, limit):
    job = lab_job(f"--nofile={limit}", NCCLBENCH, *ALLTOALL, program="prlimit", hosts=hosts, slots=slots)
    said = job.out + job.err
    assert set(job.alarms) - {"cpu.contention"} == {"host.open-files"} and job.first["fix"].startswith(
        "raise the hard limit"
    ), job
    assert set(re.findall(r"^error ([\w.-]+):", said, re.MULTILINE)) <= {"host.open-files"}, job
    assert not re.search(r" on [:)]|:  cannot", said), job


@pytest.mark.slow
def test_ranks_that_fail_in_mpi_init_name_the_limit_before_mpi_aborts():
    job = lab_job("--nofile=24", NCCLBENCH, *ON_MPI, "-e", 8, "-T", 4, program="prlimit", hosts=3)
    assert job.code != 0 and "used up its 24 open files" in job.out + job.err, job


@pytest.mark.parametrize(("limit", "warns"), [(60, True), (1024, False)])
def test_doctor_warns_of_a_low_limit(limit, warns):
    job = local_job(2, f"--nofile={limit}", NCCLBENCH, "doctor", *ON_MPI, program="prlimit")
    assert ("host.open-files" in job.alarms) == warns, job


IDLE_CALLERS = """
import os, socket, subprocess, time
listening = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True).stdout
(port,) = [int(line.split()[3].rpartition(":")[2]) for line in listening.splitlines()
           if f"pid={os.environ['RANK0']}," in line and line.split()[3].startswith("*")]
idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(200)]
while os.path.exists("/proc/" + os.environ["RANK0"] + "/fd/0"):
    time.sleep(0.1)
"""


def test_idle_callers_cannot_use_up_the_limit():
    job = disturbed_job(
        shlex.join([sys.executable, "-c", IDLE_CALLERS]),
        "--nofile=128", NCCLBENCH, *ON_MPI, "-b", "1M", "-e", "1M", "-n", 5, "-N", 6,
        program="prlimit", networks=["eth0:rate=400mbit"],
    )  # fmt: skip
    assert (job.code, len(job.rows)) == (0, 12) and "host.open-files" not in job.alarms, job
