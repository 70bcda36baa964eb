"""The inventory of hosts that the lab has shaped, and the capture of the real NCCL's log."""

import json
import os
import socket
import sys

import pytest
from lab import LAB, lab
from libraries import ORACLE, installed_nccl, open_mpi
from support import run, validate


def in_lab(script, **options):
    outcome = lab("sh", "-ec", script, **options)
    assert outcome.code == 0, outcome
    return outcome.out


def test_interfaces_are_judged_by_what_they_are():
    script = f"""
        ip link add name eth7 type bridge
        ip link add name vx0 master eth7 type vxlan id 1 dstport 4789
        ip address add 10.7.0.1 peer 10.7.0.2/32 dev eth0 label eth0:x
        {ORACLE}"""
    faults = [
        "bridged-lan",
        "docker0:carrier=yes",
        "compose-bridges:carrier=no",
        "ipv6",
        "tiny-shm",
        "tiny-tmp",
    ]
    (host,) = validate(json.loads(in_lab(script, networks=["eth0", "data:mtu=9000"], faults=faults)))["hosts"]
    found = {interface["name"]: interface for interface in host["interfaces"]}

    def facts(name, *keys):
        return tuple(found[name][key] for key in keys)

    assert list(found)[:3] == ["lo", "eth0", "data"]
    assert facts("lo", "kind", "speed_Mbps") == ("loopback", None)
    assert facts("data", "kind", "mtu", "speed_Mbps", "running") == ("veth", 9000, 10000, True)
    assert facts("uplink0", "kind", "master") == ("macvlan", "br0")
    assert facts("br0", "kind", "uplink") == ("bridge", "uplink0")
    assert facts("docker0", "kind", "uplink", "running") == ("bridge", None, True)
    assert facts("br-5f3a9c1e0001", "up", "running") == (True, False)
    assert facts("eth7", "kind", "uplink", "up") == ("bridge", "vx0", False)
    assert found["vx0"]["kind"] == "tunnel"
    assert {"address": "10.7.0.1", "prefix_length": 32, "alias": "eth0:x"} in found["eth0"]["addresses"]
    assert {"address": "fd00:2::1", "prefix_length": 64, "alias": None} in found["br0"]["addresses"]
    assert (host["name"], host["shm"]["size_bytes"], host["tmp"]["size_bytes"]) == ("n1", 1 << 20, 64 << 10)


def test_a_network_stack_is_a_namespace_on_a_machine(tmp_path):
    script = f"{ORACLE} >a; NCCLBENCH_NODE=rack7 {ORACLE} >b; {sys.executable} {LAB} on n2 {ORACLE} >c"
    in_lab(script, cwd=tmp_path)
    a, b, c = (json.loads((tmp_path / name).read_text()) for name in "abc")
    assert a["run_id"] == b["run_id"] != c["run_id"]
    assert a["hosts"][0]["machine"] == c["hosts"][0]["machine"]
    assert (b["hosts"][0]["node"], b["hosts"][0]["hostname"]) == ("rack7", "n1")


def test_routes_are_the_kernels():
    routes = {
        "'' 10.0.2.2": "data",
        "10.0.1.1 10.0.2.2": "data",
        "10.0.2.1 10.0.1.2": "data",
        "0.0.0.0 10.0.1.2": "eth0",
        "'' 10.0.2.1": "lo",
        "'' 10.9.9.9": "eth0",
        "'' 10.8.8.8": "",
        "'' ::ffff:10.0.2.2": "data",
        "fd00:2::1 fd00:2::2": "data",
        "'' fd00:9::2": "",
        "'' fe80::2%data": "data",
        "fe80::1 fe80::2": "data",
        "'' nonsense": "",
    }
    script = """
        ip rule add from 10.0.2.1 table 7
        ip route add default via 10.0.2.2 table 7
        ip route add blackhole 10.8.0.0/16
        ip address add fe80::1/64 dev data nodad
    """ + "\n".join(f"{ORACLE} route {ends}" for ends in routes)
    answers = in_lab(script, networks=["eth0", "data"], faults=["ipv6"]).splitlines()
    assert dict(zip(routes, answers, strict=True)) == routes


def test_a_rank_has_its_limits_and_none_of_the_launchers_settings(tmp_path):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("pml = cm\ncoll_tuned_priority = 7\n")
    cpu = max(os.sched_getaffinity(0))
    rank = f"prlimit --memlock=65536 taskset -c {cpu} {ORACLE} mpi {open_mpi()} >$(hostname)"
    in_lab(f"mpiexec -np 2 sh -c '{rank}'", cwd=tmp_path, env={"HOME": str(tmp_path)})
    first, second = (json.loads((tmp_path / host).read_text())["processes"][0] for host in ("n1", "n2"))
    assert (first["cpus"], first["memlock_bytes"]) == ([cpu], 65536)
    assert first["settings"] == second["settings"]
    assert (first["settings"]["OMPI_MCA_pml"], first["settings"]["OMPI_MCA_coll_tuned_priority"]) == (
        "ob1",
        "7",
    )


def query_nccl(ifname="lo", **settings):
    outcome = run(ORACLE, "nccl", installed_nccl(), env={"NCCL_SOCKET_IFNAME": ifname} | settings)
    return json.loads(outcome.out[outcome.out.index("{") :]), outcome.err


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({}, False),
        ({"NCCL_DEBUG": "WARN"}, False),
        ({"NCCL_DEBUG": "info"}, True),
        ({"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "COLL"}, True),
        ({"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "^bootstrap,INIT"}, True),
    ],
    ids=str,
)
def test_the_log_is_captured_whatever_the_user_asked_for(settings, shown):
    report, log = query_nccl(**settings)
    assert report["processes"][0]["nccl"]["bootstrap_interface"] == "lo"
    assert ("NCCL INFO" in log) == shown


@pytest.mark.parametrize(("level", "shown"), [("VERSION", False), ("WARN", True)])
def test_warnings_become_events(level, shown):
    report, log = query_nccl("nothing0", NCCL_DEBUG=level)
    assert report["events"][0]["kind"] == "nccl.warn"
    assert "no socket interface found" in report["events"][0]["text"]
    assert ("NCCL WARN" in log) == shown


def test_the_users_file_gets_the_log_also_when_a_configuration_file_names_it(tmp_path):
    (tmp_path / "nccl.conf").write_text(f"NCCL_DEBUG=INFO\nNCCL_DEBUG_FILE={tmp_path}/%h.%p.%%.log\n")
    report, log = query_nccl(NCCL_CONF_FILE=str(tmp_path / "nccl.conf"))
    name = f"{socket.gethostname().split('.')[0]}.{report['processes'][0]['pid']}.%.log"
    assert ("Using lo:127.0.0.1" in (tmp_path / name).read_text(), log) == (True, "")
