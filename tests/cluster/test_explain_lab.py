"""What a plain MPI program and its launcher really print under each fault of the lab."""

from pathlib import Path

import pytest
from jobs import IS_OPEN_MPI_5, needs_system_mpi
from lab import lab
from logs import explain
from support import NCCLBENCH, ROOT, alarms, run

TWO_NETWORKS = {"networks": ["eth0", "data"]}
SSHD = {"sshd": 2222}
SOAK = pytest.mark.soak  # these wait for their time limit


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "plain-mpi"
    outcome = run("mpicc", ROOT / "tests/fixtures/plain_mpi.c", "-o", path)
    assert outcome.code == 0, outcome
    return path


def explained(*command, **options):
    """The alarms for a job's two streams together, and that text."""
    text = lab("sh", "-c", 'exec "$@" 2>&1', "sh", *command, **options).out
    return alarms(explain(text)), text


def case(fault, cause, culprits=None, options=None, marks=()):
    return pytest.param(fault, cause, culprits, options or {}, id=fault, marks=marks)


@pytest.mark.parametrize(
    ("fault", "cause", "culprits", "options"),
    [
        case("ssh-blocked:action=reject", "launch.ssh", ["n2"], SSHD),
        case("unknown-host-key", "launch.ssh", None, SSHD),
        case("no-key", "launch.ssh", ["n2"], SSHD),
        case("no-name", "net.name-resolution", ["n2"], SSHD, SOAK),
        case("missing-file", "launch.daemon", None, SSHD, needs_system_mpi),
        case("missing-file:path={program}", "launch.executable-missing", ["n2"]),
        case("missing-file:path={library}", "launch.library-missing", marks=needs_system_mpi),
        case("tiny-shm:host=n2", "container.shm", ["n2"], {"slots": 2}),
    ],
)
def test_a_job_that_ends_by_itself(program, fault, cause, culprits, options):
    library = next(line.split()[2] for line in run("ldd", program).out.splitlines() if "libmpi.so" in line)
    fault = fault.format(program=program, library=Path(library).resolve())
    found, text = explained("mpiexec", program, faults=[fault], **options)
    assert found[0]["id"] == cause, text
    assert culprits in (None, found[0]["hosts"]), text


@pytest.mark.parametrize(
    ("fault", "cause", "options"),
    [
        ("docker0", "nic.duplicate-address", {}),
        pytest.param("mtu", "net.mtu", TWO_NETWORKS, marks=SOAK),
        pytest.param("tiny-tmp", "container.shm", {"slots": 2}, marks=SOAK),
        pytest.param("link-down", "net.unreachable", TWO_NETWORKS, marks=SOAK),
        pytest.param("firewall:action=reject,direction=both", "net.unreachable", {}, marks=SOAK),
        # These print nothing but mpiexec's word that its time is up.
        pytest.param("black-hole", "run.hang", TWO_NETWORKS, marks=SOAK),
        pytest.param("compose-bridges", "run.hang", {}, marks=SOAK),
    ],
)
def test_a_job_that_hangs(program, fault, cause, options):
    limits = "timeout", "-s", "KILL", 14, "mpiexec", "--timeout", 8  # mpiexec itself may hang
    found, text = explained(*limits, program, faults=[fault], **options)
    assert found[0]["id"] == cause, text


@SOAK
@pytest.mark.parametrize("fault", ["ssh-blocked", "no-way-back"])
def test_a_silent_launch_points_to_the_preflight(program, fault):
    found, text = explained("timeout", "-k", 3, 4, "mpiexec", program, faults=[fault], **SSHD)
    assert found and "doctor --hostfile" in found[0]["fix"], text


@pytest.mark.parametrize("signal", [9, 11])
def test_a_rank_that_dies(program, signal):
    found, text = explained("mpiexec", program, signal)
    # Under Open MPI 5 the survivor may abort first, and the log then names only the host.
    ranks = [] if IS_OPEN_MPI_5 and "process rank 1 " not in text else [1]
    assert (found[0]["id"], found[0]["hosts"], found[0]["ranks"]) == ("run.rank-died", ["n2"], ranks), text


def test_an_interface_that_is_not_there(program):
    found, text = explained("mpiexec", "--mca", "btl_tcp_if_include", "nope", program)
    assert found[0]["id"] == "nic.no-match", text


def test_a_healthy_cluster_that_looks_odd(program):
    found, text = explained("mpiexec", program, faults=["bridged-lan", "renamed-nics"], **TWO_NETWORKS)
    assert found == [] and "\n4194304 " in text, text


def test_matrix_explains_a_launch_that_leaves_no_report(tmp_path):
    program = tmp_path / "broken"
    program.write_text("#!/bin/sh\necho CUDA error: system not yet initialized; exit 2\n")
    program.chmod(0o755)
    (tmp_path / "plan.toml").write_text(f'[[configuration]]\nname = "a"\nprogram = "{program}"\n')
    outcome = run(NCCLBENCH, "matrix", "plan.toml", "-H", "localhost", "--out", "out", cwd=tmp_path)
    assert outcome.code != 0 and "gpu.fabric-manager" in outcome.out + outcome.err, outcome
