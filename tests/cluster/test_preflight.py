"""`doctor --hostfile` against real sshd on port 2223."""

import shlex
import shutil

import pytest
from jobs import needs_system_mpi
from lab import lab
from support import NCCLBENCH, alarms, load_report, run

LIBRARY = "libtomlplusplus.so.3"


def library_path():
    lines = [line.split() for line in run("ldd", NCCLBENCH).out.splitlines()]
    return next(words[2] for words in lines if words[0] == LIBRARY)


def doctor(tmp_path, *flags, before="true", then="", **cluster):
    """Runs the doctor between two pieces of shell, and returns the outcome and its report."""
    command = shlex.join([str(NCCLBENCH), "doctor", "--json", "report.json", *map(str, flags)])
    hosts = "" if {"-H", "--hostfile"} & set(flags) else '--hostfile "$LAB_HOSTFILE"'
    command = command.replace(" doctor ", f" doctor {hosts} ", 1)
    script = f"{before}; {command} >text; code=$?; cat text; {then or 'exit $code'}"
    outcome = lab("sh", "-c", script, sshd=2223, cwd=tmp_path, **cluster)
    assert (tmp_path / "report.json").exists(), outcome
    return outcome, load_report(tmp_path / "report.json")


def blamed(report):
    return sorted((finding["id"], finding["severity"], *finding["hosts"]) for finding in alarms(report))


def finding_on(report, host):
    (finding,) = (finding for finding in alarms(report) if host in finding["hosts"])
    return finding | {"said": " ".join(line["text"] for line in finding["evidence"])}


RUN_THE_LINE = 'eval "$(tail -1 text)"'
MEASURE_WITH_THE_LINE = 'eval "$(tail -1 text) -b 1M -e 1M -n 2 -T 20 --json run.json"'


@needs_system_mpi
def test_each_host_is_named_with_its_own_cause(tmp_path):
    causes = {
        "ssh-blocked:action=reject": ("launch.ssh", "Connection refused", "start sshd on port 2223"),
        "ssh-blocked:action=drop": ("launch.ssh", "timed out", "firewall"),
        "unknown-host-key:": ("launch.ssh", "Host key verification failed", "ssh-keyscan -p 2223"),
        "no-key:": ("launch.ssh", "Permission denied", "ssh-copy-id -p 2223"),
        "no-name:": ("net.name-resolution", "resolve", "/etc/hosts"),
        "no-way-back:": ("launch.daemon", "cannot connect back", "dynamic_ipv4_ports"),
        "missing-file:path=/usr/bin/orted": ("launch.daemon", "orted", "install the same MPI"),
        f"missing-file:path={NCCLBENCH}": ("launch.executable-missing", str(NCCLBENCH), "scp -P 2223"),
        f"missing-file:path={library_path()}": ("launch.library-missing", LIBRARY, "install"),
        "tiny-tmp:": ("container.shm", "/tmp", "/tmp"),
    }
    hosts = [f"n{number}" for number in range(3, 3 + len(causes))]
    faults = [f"{fault},host={host}" for fault, host in zip(causes, hosts, strict=True)]
    outcome, report = doctor(tmp_path, hosts=len(causes) + 2, faults=faults)

    assert outcome.code == 1 and report["launch_line"] is None, outcome
    assert blamed(report) == sorted(
        (cause[0], "error", host) for cause, host in zip(causes.values(), hosts, strict=True)
    )
    for (_, evidence, fix), host in zip(causes.values(), hosts, strict=True):
        finding = finding_on(report, host)
        assert evidence in finding["said"] and fix in finding["fix"], finding


@pytest.mark.alone
def test_a_healthy_cluster_is_quiet_and_its_line_runs(tmp_path):
    (tmp_path / "hosts").write_text("".join(f"n{n} port=2223 cpu=1\n" for n in range(1, 5)))
    outcome, report = doctor(
        tmp_path,
        *("--hostfile", "hosts"),
        before="unset OMPI_ALLOW_RUN_AS_ROOT; export NCCL_ALGO=Ring",
        then=MEASURE_WITH_THE_LINE,
        hosts=4,
        networks=["eth0:rate=100mbit"],
    )
    assert outcome.code == 0 and not alarms(report), outcome
    assert {path["to"] for path in report["paths"] if path["reachable"]} == {"n1", "n2", "n3", "n4"}
    processes = load_report(tmp_path / "run.json")["processes"]
    assert [process["settings"].get("NCCL_ALGO") for process in processes] == ["Ring"] * 4


def test_the_command_works_around_a_dead_network(tmp_path):
    outcome, report = doctor(
        tmp_path,
        then=MEASURE_WITH_THE_LINE,
        networks=["eth0", "dead"],
        faults=["black-hole", "docker0"],
    )
    assert (
        "btl_tcp_if_include eth0" in report["launch_line"] and "10.0.1.0/24" in report["launch_line"]
    ), outcome
    assert alarms(report) and load_report(tmp_path / "run.json")["status"] == "ok", outcome


def test_the_fix_for_an_unknown_key_works(tmp_path):
    apply_fix = f'eval "$(sed -n "s/^  fix *//p" text)" && {NCCLBENCH} doctor -H n1,n2 -p 2223 --no-probe'
    outcome, report = doctor(tmp_path, then=apply_fix, faults=["unknown-host-key"])
    assert blamed(report) == [("launch.ssh", "error", "n2")] and outcome.code == 0, outcome


def test_a_users_command_needs_only_a_shell_on_the_other_hosts(tmp_path):
    (tmp_path / "env").mkdir()
    shutil.copy("/bin/sh", tmp_path / "env/interpreter")
    (tmp_path / "train.sh").write_text('echo "$(hostname) has $HOROVOD_FUSION_THRESHOLD"\n')
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbfn1:1\r\nroot@n2:2\r\n")
    outcome, report = doctor(
        tmp_path,
        *("--hostfile", "hosts", "-p", 2223, "--", "interpreter", "train.sh"),
        before='export PATH="$PWD/env:$PATH" HOROVOD_FUSION_THRESHOLD=7 TMPDIR="$PWD"',
        then=RUN_THE_LINE,
        faults=[f"missing-file:path={NCCLBENCH}"],
    )
    assert blamed(report) == [("launch.executable-missing", "warning", "n2")], outcome
    assert (outcome.out.count("n1 has 7"), outcome.out.count("n2 has 7")) == (1, 2), outcome
    assert "the networks were not checked" in outcome.out


def test_a_script_that_one_host_lacks(tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/train.py").touch()
    outcome, report = doctor(
        tmp_path,
        "--np",
        3,
        "--",
        "python3",
        "job/train.py",
        faults=[f"missing-file:path={tmp_path}/job/train.py"],
    )
    assert "job/train.py is not there" in finding_on(report, "n2")["said"], outcome
    assert ("launch.slots", "error") in blamed(report)


@needs_system_mpi
def test_a_library_and_a_daemon_that_only_the_line_finds(tmp_path):
    shutil.copy(library_path(), tmp_path)
    before = """export LD_LIBRARY_PATH=$PWD
        mkdir /run/bare; cp -s /usr/bin/* /run/bare; rm /run/bare/orted
        keys=/run/lab/home-n2/.ssh/authorized_keys
        sed -i 's|^|command="PATH=/run/bare; eval \\\\"$SSH_ORIGINAL_COMMAND\\\\"" |' $keys"""
    outcome, report = doctor(
        tmp_path,
        "--no-probe",
        before=before,
        then=MEASURE_WITH_THE_LINE,
        faults=[f"missing-file:path={library_path()}"],
    )
    assert blamed(report) == [
        ("launch.daemon", "warning", "n2"),
        ("launch.library-missing", "warning", "n2"),
    ], outcome
    assert load_report(tmp_path / "run.json")["status"] == "ok"


@pytest.mark.parametrize("faults", [[], ["no-key:host=all,peer=n2+n3+n4"]], ids=["healthy", "no onward keys"])
def test_tree_spawn_is_turned_off_where_the_hosts_cannot_log_in_to_each_other(tmp_path, faults):
    check = f"{NCCLBENCH} doctor -H n1,n2,n3,n4 --no-probe --json report.json -- hostname >text"
    outcome = lab(
        *("sh", "-c", f"{check}; {RUN_THE_LINE}"),
        sshd=22,
        hosts=4,
        faults=faults,
        cwd=tmp_path,
        env={"OMPI_MCA_routed": "binomial"},
    )
    report = load_report(tmp_path / "report.json")
    assert sorted(outcome.out.split()) == ["n1", "n2", "n3", "n4"], outcome
    assert ("no_tree_spawn" in report["launch_line"]) == bool(faults)
    assert blamed(report) == ([("launch.ssh", "warning", "n2", "n3", "n4")] if faults else [])


@needs_system_mpi
def test_another_release_on_one_host(tmp_path):
    (tmp_path / "mpiexec").write_text("#!/bin/sh\necho 'mpiexec (OpenRTE) 3.1.3'\n")
    (tmp_path / "mpiexec").chmod(0o755)
    before = "ssh -p 2223 n3 mount --bind $PWD/mpiexec /usr/bin/mpiexec"
    outcome, report = doctor(tmp_path, "--no-probe", before=before, hosts=3)
    assert blamed(report) == [("version.mismatch", "warning", "n3")], outcome
