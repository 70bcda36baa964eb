"""Under a real Slurm with three nodes. It runs inside the lab, and uses no cgroups."""

import os
import shutil
import sys

import pytest
import running
from jobs import ON_GPUS, Job, assert_verified, emulated_as
from lab import LAB, lab
from launchers import BRIEF, TWO_GPUS, TWO_NETWORKS
from support import EMULATED, NCCLBENCH, ROOT, load_report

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
SlurmdSpoolDir=/run/slurm-spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
TmpFS=/dev/shm
NodeName=n[1-{hosts}] CPUs=4
PartitionName=all Nodes=n[1-{hosts}] Default=YES
TopologyPlugin=topology/{topology}
"""
START_SLURM = f"""
export SLURM_CONF="$PWD/slurm.conf"
unset OMPI_MCA_plm_rsh_agent PRTE_MCA_plm_ssh_agent OMPI_MCA_orte_default_hostfile
cp "$LAB_TOPOLOGY" .
slurmctld -L "$PWD/slurmctld.log" || exit 99
for host in $(cut -d" " -f1 "$LAB_HOSTFILE"); do
  {sys.executable} {LAB} on $host slurmd -L "$PWD/slurmd-$host.log" || exit 99
done
until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 0.2; done
exec "$@"
"""
SRUN = ("srun", "--mpi=pmix", "-n", 3, NCCLBENCH)
WITHOUT_PMI = ("srun", "--mpi=none", "--kill-on-bad-exit", "-N", 3)
REPORT = ("--json", "report.json")


def under_slurm(directory, *command, report="report.json", env=TWO_GPUS, hosts=3, topology="none", **cluster):
    (directory / "slurm.conf").write_text(SLURM_CONF.format(hosts=hosts, topology=topology))
    (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # the other makes a scope as it loads
    env = {"NCCLBENCH": str(NCCLBENCH)} | env
    outcome = lab(
        "sh", "-c", START_SLURM, "sh", *command, hosts=hosts, cwd=directory, env=env, timeout=90, **cluster
    )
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


@pytest.mark.parametrize("slow_hosts", [[], ["n8"]])
def test_accept_takes_the_leaves_from_slurm(tmp_path, slow_hosts):
    faults = [
        "slow-uplink:leaf=2,rate=150mbit",
        *(f"slow-host:host={host},rate=50mbit" for host in slow_hosts),
    ]
    cluster = {
        "hosts": 9,
        "networks": ["mgmt:rate=50mbit", "data:rate=100mbit,leaves=3,uplink=300mbit"],
        "faults": faults,
    }
    accept = ("srun", "--mpi=pmix", "-N", 9, NCCLBENCH, "accept", "-e", "256K", *REPORT)
    job = under_slurm(
        tmp_path, *accept, topology="tree", env={"OMPI_MCA_btl_tcp_if_include": "data"}, **cluster
    )
    assert [own["host"] for own in job.report["verdicts"] if own["verdict"] == "fail"] == slow_hosts, job
    assert [each["switches"] for each in job.report["findings"] if each["id"] == "net.slow-uplink"] == [
        ["leaf2"]
    ], job


def test_tasks_without_pmi_each_test_their_own_gpus(tmp_path):
    flags = (*ON_GPUS, "-g", 2, "-b", "1K", "-e", "1K", "--json", "report.json")
    job = under_slurm(
        tmp_path, "srun", "--mpi=none", "-n", 2, emulated_as("all_reduce_perf", tmp_path), *flags
    )
    assert (job.code, job.out.count("# Avg bus bandwidth"), job.report["rank_count"]) == (0, 2, 2), job


@pytest.mark.parametrize("tasks", [3, 6])
def test_a_verified_sweep_without_pmi(tmp_path, tasks):
    stale = {"RANK": "0", "WORLD_SIZE": "48", "MASTER_ADDR": "n2"}  # as a batch script may export them
    job = under_slurm(
        tmp_path, *WITHOUT_PMI, "-n", tasks, EMULATED, *ON_GPUS, *BRIEF, *REPORT, env=TWO_GPUS | stale
    )
    assert_verified(job)
    assert (job.report["launcher"], job.report["rank_count"], len(job.report["hosts"])) == ("srun", 6, 3)


def test_nccl_under_pmi2_which_open_mpi_lacks(tmp_path):
    job = under_slurm(tmp_path, "srun", "--mpi=pmi2", "-N", 3, EMULATED, *ON_GPUS, *BRIEF, *REPORT)
    assert (job.code, job.report["rank_count"]) == (0, 3), job


def test_a_black_hole_without_pmi(tmp_path, record_property):
    job = under_slurm(
        tmp_path,
        *WITHOUT_PMI,
        EMULATED,
        *ON_GPUS,
        *BRIEF,
        "-T",
        5,
        *REPORT,
        faults=["black-hole:host=n3"],
        **TWO_NETWORKS,
    )
    assert (job.first["id"], job.first["hosts"]) == ("net.unreachable", ["n3"]), job
    assert "NCCL_SOCKET_IFNAME==mgmt srun ..." in job.first["fix"] and job.report["duration_s"] < 5 + 15
    record_property("seconds", job.report["duration_s"])


def test_a_frozen_rank_without_pmi(tmp_path, record_property):
    freeze = (sys.executable, running.__file__, "kill -STOP $RANK3", 0)
    job = under_slurm(
        tmp_path, *freeze, *WITHOUT_PMI, "-n", 6, EMULATED, *ON_GPUS, *running.ENDLESS, "-T", 5, *REPORT
    )
    assert (job.first["id"], job.first["ranks"]) == ("run.hang", [3]), job
    assert '"left": []' in job.err and job.report["duration_s"] < 5 + 15
    record_property("seconds", job.report["duration_s"])


def test_a_task_that_never_starts(tmp_path, record_property):
    wrapper = ("sh", "-c", '[ $SLURM_PROCID = 2 ] || exec "$@"', "sh")
    job = under_slurm(tmp_path, *WITHOUT_PMI, *wrapper, EMULATED, *ON_GPUS, "-T", 5, *REPORT)
    assert (job.code, job.first["id"], job.first["ranks"], job.first["hosts"]) == (
        3,
        "launch.rank-missing",
        [2],
        ["n3"],
    ), job
    assert job.report["duration_s"] < 5 + 15
    record_property("seconds", job.report["duration_s"])


@pytest.mark.parametrize("terminal", [(), ("script", "-qec")], ids=["plain", "pty"])
def test_a_lone_process_in_a_step(tmp_path, terminal):
    command = f"srun -n1 {'--pty' if terminal else ''} {NCCLBENCH} -e 1K --json report.json"
    job = under_slurm(tmp_path, *((*terminal, command, "/dev/null") if terminal else command.split()))
    assert (job.code, job.report["backend"], job.report["rank_count"]) == (0, "mpi", 1), job


def test_doctor_checks_an_allocation_without_ssh(tmp_path):
    job = under_slurm(tmp_path, "salloc", "-N", 3, NCCLBENCH, "doctor", "-H", "n1,n2,n3", *REPORT)
    assert (job.code, len(job.report["hosts"])) == (0, 3) and job.report["launch_line"], job


def test_the_sbatch_script_for_a_run(tmp_path):
    submit = ("sbatch", "--wait", "--nodes=3", ROOT / "scripts/run.sbatch", *ON_GPUS, *BRIEF)
    job = under_slurm(tmp_path, *submit, report="run-1.json", env=TWO_GPUS | {"NCCLBENCH": str(EMULATED)})
    assert (job.code, job.report["rank_count"]) == (0, 6), (tmp_path / "run-1.log").read_text()


def test_inspect_reaches_a_job_by_its_id(tmp_path):
    look = f"kill -STOP $RANK2; {NCCLBENCH} inspect --job 1 --duration 2 --json inspected.json"
    look += "; scancel -s KILL 1"
    watched = (sys.executable, running.__file__, look, 1)
    job = under_slurm(
        tmp_path,
        *watched,
        *SRUN[:-1],
        "-N",
        3,
        NCCLBENCH,
        *running.ENDLESS,
        "-T",
        0,
        *REPORT,
        report="inspected.json",
    )
    assert (job.first["id"], job.first["ranks"], job.first["hosts"]) == ("run.hang", [2], ["n3"]), job
    assert (job.report["launcher"], len(job.report["processes"])) == ("srun", 3)
