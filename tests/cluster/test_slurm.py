"""Under a real Slurm with one node. It runs inside the lab, and uses no cgroups."""

import os
import shutil
import sys

import pytest
import running
from jobs import ON_GPUS, Job, emulated_as
from lab import lab
from support import NCCLBENCH, ROOT, load_report

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("slurmd"), reason="Slurm is not installed"),
    pytest.mark.skipif(os.geteuid() != 0, reason="slurmd needs root"),
]

SLURM_CONF = """
ClusterName=lab
SlurmctldHost=n1
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurm-spool
TmpFS=/run
NodeName=n1 CPUs=4
PartitionName=all Nodes=n1 Default=YES
"""
START_SLURM = """
export SLURM_CONF="$PWD/slurm.conf"
slurmctld -L "$PWD/slurmctld.log" && slurmd -L "$PWD/slurmd.log" || exit 99
until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 0.2; done
exec "$@"
"""
SRUN = ("srun", "--mpi=pmix", "-n", 3, NCCLBENCH)


def under_slurm(directory, *command, report="report.json"):
    (directory / "slurm.conf").write_text(SLURM_CONF)
    (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # the other makes a scope as it loads
    env = {"NCCLBENCH": str(NCCLBENCH)}
    outcome = lab("sh", "-c", START_SLURM, "sh", *command, hosts=1, cwd=directory, env=env, timeout=60)
    assert (directory / report).exists(), outcome
    return Job(outcome.code, outcome.out, outcome.err, load_report(directory / report))


def test_a_run_gives_a_valid_report(tmp_path):
    job = under_slurm(tmp_path, *SRUN, "-e", "64K", "--json", "report.json")
    assert (job.code, job.report["status"], job.alarms) == (0, "ok", []), job
    assert (job.report["launcher"], job.report["job_id"], job.report["rank_count"]) == ("srun", "1", 3)


def test_a_frozen_rank_is_named(tmp_path):
    freeze = (sys.executable, running.__file__, "kill -STOP $RANK1", 0)
    job = under_slurm(tmp_path, *freeze, *SRUN, *running.ENDLESS, "-T", 2, "--json", "report.json")
    assert (job.code, job.first["id"], job.first["ranks"]) == (3, "run.hang", [1]), job
    assert '"left": []' in job.err


def test_the_sbatch_script(tmp_path):
    submit = ("sbatch", "--wait", "--ntasks-per-node=2", ROOT / "scripts/accept.sbatch")
    job = under_slurm(tmp_path, *submit, "-e", "1M", report="accept-1/report.json")
    assert job.code == 0, (tmp_path / "accept-1.log").read_text()
    assert (tmp_path / "accept-1/good-hosts").read_text() == "n1 slots=2\n"


def test_tasks_without_pmi_each_test_their_own_gpus(tmp_path):
    flags = (*ON_GPUS, "-g", 2, "-b", "1K", "-e", "1K", "--json", "report.json")
    job = under_slurm(
        tmp_path, "srun", "--mpi=none", "-n", 2, emulated_as("all_reduce_perf", tmp_path), *flags
    )
    assert (job.code, job.out.count("# Avg bus bandwidth"), job.report["rank_count"]) == (0, 2, 2), job
