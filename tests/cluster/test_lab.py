"""The other cluster tests trust the lab's faults, so each is confirmed here with ordinary tools."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from lab import LAB, lab, lab_command
from support import run

ON = f"{shlex.join([sys.executable, str(LAB)])} on"
CAUSE = f"{shlex.join([sys.executable, str(LAB)])} cause"
TWO_NETWORKS = ["eth0", "data"]

ECHO = """
import socket, subprocess, sys
lab, host, address, size = sys.argv[1:]
server = '''
import socket
listener = socket.create_server(("::", 7000), family=socket.AF_INET6, dualstack_ipv6=True)
print(flush=True)
peer = listener.accept()[0]
peer.sendall(peer.recv(%s, socket.MSG_WAITALL)[:1])
''' % size
subprocess.Popen([sys.executable, lab, "on", host, sys.executable, "-c", server], stdout=-1).stdout.readline()
try:
    with socket.create_connection((address, 7000), timeout=1) as peer:
        peer.sendall(b"x" * int(size))
        print("answered" if peer.recv(1) else "closed")
except OSError as error:
    print(type(error).__name__)
"""


def shell(script, **options):
    outcome = lab("sh", "-ec", script, **options)
    assert outcome.code == 0, outcome
    return outcome.out


def interfaces_of(host, **options):
    listed = json.loads(shell(f"{ON} {host} ip -json -details address", **options))
    return {interface["ifname"]: interface for interface in listed}


def iperf3(server, address, **options):
    """The totals of sending from n1 for a second."""
    script = f"""
        {ON} {server} iperf3 --server --one-off --forceflush | {{
            grep -q listening; iperf3 --json --client {address} --time 1 --length 16K & cat >/dev/null; wait
        }}"""
    return json.loads(shell(script, **options))["end"]


def test_a_plain_mpiexec_spreads_over_the_hosts():
    assert sorted(shell("mpiexec -np 6 hostname", hosts=3, slots=2).split()) == sorted(["n1", "n2", "n3"] * 2)


def test_the_launcher_passes_the_firewalls():
    assert sorted(shell("mpiexec hostname", faults=["firewall:host=all,direction=both"]).split()) == [
        "n1",
        "n2",
    ]


def test_a_login_gets_the_labs_environment_and_not_the_callers():
    script = "LATER=b mpiexec -np 2 sh -c 'echo $(hostname):$EARLY:$LATER'"
    assert sorted(shell(script, env={"EARLY": "a"}).split()) == ["n1:a:b", "n2:a:"]


def test_each_host_has_its_own_sys_and_shm_and_shares_the_rest(tmp_path):
    script = f"touch /dev/shm/mine; {ON} n2 sh -c 'ls /dev/shm /sys/class/net >listing; hostname >>listing'"
    shell(script, faults=["renamed-nics:host=n2", "tiny-tmp"], cwd=tmp_path)
    assert (tmp_path / "listing").read_text().split() == [
        "/dev/shm:",
        "/sys/class/net:",
        "enp2s1",
        "lo",
        "n2",
    ]


def test_the_exit_code_is_the_commands():
    assert lab("sh", "-c", "exit 7").code == 7
    assert lab("sh", "-c", "kill -9 $$").code == 137
    assert lab("no-such-program").code == 127


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_process_outlives_the_lab(ending, code):
    command = lab_command("sh", "-c", "setsid sleep 600 & echo started; exec sleep 600")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        process.send_signal(ending)
        process.communicate(timeout=30)  # ends only when every holder of the pipe has
    assert process.returncode == code


@pytest.mark.skipif(os.geteuid() != 0, reason="every test here runs as an ordinary user already")
def test_an_ordinary_user_can_have_a_lab():
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    if run(*as_nobody, "unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true").code:
        pytest.skip("this machine gives ordinary users no namespaces")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        copy = shutil.copytree(LAB.parent, Path(directory) / "scripts") / "lab"
        faults = ["--fault=slow-host", "--fault=packet-loss:percent=0", "--fault=tiny-shm", "--fault=docker0"]
        outcome = run(
            *as_nobody,
            sys.executable,
            copy,
            *faults,
            "mpiexec",
            "hostname",
            cwd=directory,
            env={"HOME": directory},
        )
    assert sorted(outcome.out.split()) == ["n1", "n2"], outcome


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--fault=fire"], "no fault 'fire'"),
        (["--fault=slow-host:host=n3"], "no host 'n3'"),
        (["--fault=slow-host:speed=1"], "no setting 'speed'"),
        (["--fault=black-hole:network=ib0"], "no network 'ib0'"),
        (["--network=eth0:rate=fast"], "a rate such as"),
        (["--network=a b"], "cannot name an interface"),
        (["--hosts=0"], "--hosts must be"),
    ],
)
def test_bad_usage_names_its_cause(options, words):
    outcome = run(sys.executable, LAB, *options, "true")
    assert (outcome.code, words in outcome.err) == (2, True), outcome


@pytest.mark.parametrize(
    ("fault", "host", "address", "size", "result"),
    [
        ("black-hole", "n2", "10.0.2.2", 1, "TimeoutError"),
        ("black-hole", "n2", "10.0.1.2", 1, "answered"),
        ("black-hole", "n3", "10.0.2.3", 1, "answered"),
        ("link-down", "n2", "10.0.2.2", 1, "TimeoutError"),
        ("mtu", "n2", "10.0.2.2", 1000, "answered"),
        ("mtu", "n2", "10.0.2.2", 50000, "TimeoutError"),
        ("firewall", "n2", "10.0.1.2", 1, "TimeoutError"),
        ("firewall:action=reject", "n2", "10.0.1.2", 1, "ConnectionRefusedError"),
        ("firewall:host=n1,direction=both", "n2", "10.0.1.2", 1, "TimeoutError"),
        ("compose-bridges", "n2", "172.20.0.1", 1, "TimeoutError"),
        ("docker0", "n2", "172.17.0.1", 1, "ConnectionRefusedError"),
        ("bridged-lan", "n2", "10.0.2.2", 50000, "answered"),
        ("renamed-nics", "n2", "10.0.2.2", 50000, "answered"),
        ("ipv6:ipv4=no", "n2", "fd00:2::2", 50000, "answered"),
    ],
)
def test_who_can_be_reached(fault, host, address, size, result):
    outcome = lab(
        sys.executable, "-c", ECHO, LAB, host, address, size, hosts=3, networks=TWO_NETWORKS, faults=[fault]
    )
    assert outcome.out.strip() == result, outcome


@pytest.mark.parametrize(
    ("network", "faults"),
    [
        ("eth0:rate=20mbit", []),
        ("eth0", ["slow-host:rate=20mbit"]),
        ("eth0:rate=1gbit", ["slow-link:rate=20mbit"]),
    ],
)
def test_a_rate_is_a_ceiling(network, faults):
    totals = iperf3("n2", "n2", networks=[network], faults=faults)
    assert 0 < totals["sum_received"]["bits_per_second"] < 21e6


def test_lost_packets_are_sent_again():
    totals = iperf3("n2", "n2", networks=["eth0:rate=200mbit"], faults=["packet-loss:percent=5"])
    assert totals["sum_sent"]["retransmits"] > 0


def test_a_fault_can_be_caused_later():
    script = f"""
        {CAUSE} tiny-shm:host=n2 busy-core:cpu=all
        {ON} n2 df -k --output=size /dev/shm
        pgrep -cf '^sh -c while'"""
    assert shell(script).split()[1:] == ["1024", str(len(os.sched_getaffinity(0)))]


def test_bridges_look_like_their_models():
    listed = interfaces_of("n2", faults=["docker0", "compose-bridges", "bridged-lan"])
    assert "NO-CARRIER" in listed["docker0"]["flags"]
    assert listed["br-5f3a9c1e0002"]["operstate"] == "UP"
    assert listed["br0"]["addr_info"][0]["local"] == "10.0.1.2"
    assert listed["uplink0"]["master"] == "br0"
