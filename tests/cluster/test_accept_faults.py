"""`accept` on a management network and two rails, or on leaves: faults with a time or a switch.

Each case runs under MPI and on the emulated GPU path.
"""

import re

import pytest
from cluster.test_accept import HOSTS, QUICKLY, assert_only_these_fail, judged
from jobs import ON_GPUS, lab_job, with_report
from lab import lab
from running import disturbed_job
from support import EMULATED, NCCLBENCH, alarms

pytestmark = [pytest.mark.alone, pytest.mark.repeated(10)]

RAILS = ["mgmt:rate=50mbit", "rail0:rate=100mbit", "rail1:rate=100mbit"]
LEAVES = ["mgmt:rate=50mbit", "data:rate=100mbit,leaves=3,uplink=300mbit"]
NINE_HOSTS = [*HOSTS, "n9"]
WEAK_UPLINK = "slow-uplink:leaf=2,rate=150mbit"
FABRIC = ("--fabric", "/run/lab/topology.conf")
BOTH_PATHS = pytest.mark.parametrize("path", ["mpi", pytest.param("gpu", marks=pytest.mark.slow)])


def selecting(networks):
    names = ",".join(network.partition(":")[0] for network in networks[1:])
    return ("--mca", "btl_tcp_if_include", names, "-x", f"NCCL_SOCKET_IFNAME={names}")


def accept(path, *arguments, networks=RAILS, hosts=8, **options):
    program, backend = (EMULATED, ON_GPUS) if path == "gpu" else (NCCLBENCH, ())
    options |= {"launcher": selecting(networks), "networks": networks, "hosts": hosts, "timeout": 300}
    return lab_job("accept", *backend, *QUICKLY, *arguments, program=program, **options)


def finding(job, name):
    (found,) = (each for each in alarms(job.report) if each["id"] == name)
    return found


@pytest.mark.slow
@pytest.mark.repeated(20)
@BOTH_PATHS
def test_a_healthy_cluster_with_two_rails_passes(path):
    job = accept(path)
    assert (job.code, judged(job, "pass")) == (0, HOSTS), job


@pytest.mark.slow
@BOTH_PATHS
def test_a_busy_machine_fails_no_host(path):
    job = accept(path, faults=["busy-core:cpu=all"])
    assert (judged(job, "fail"), job.report["status"] != "incomplete") == ([], True), job


@pytest.mark.slow
@BOTH_PATHS
def test_a_host_that_loses_packets_fails(path):
    job = accept(path, faults=["packet-loss:host=n7,network=rail0,percent=2"])
    assert_only_these_fail(job, ["n7"])
    assert (finding(job, "net.packet-loss")["hosts"], finding(job, "net.packet-loss")["interfaces"]) == (
        ["n7"],
        ["rail0"],
    )


@pytest.mark.slow
@pytest.mark.repeated(1)
def test_two_hosts_that_lose_packets_each_get_their_own_nic():
    faults = ["packet-loss:host=n2,network=rail0,percent=3", "packet-loss:host=n5,network=rail1,percent=2"]
    job = accept("mpi", hosts=6, faults=faults)
    assert_only_these_fail(job, ["n2", "n5"], HOSTS[:6])
    losses = [own for own in alarms(job.report) if own["id"] == "net.packet-loss"]
    assert [(own["hosts"], own["interfaces"]) for own in losses] == [(["n2"], ["rail0"]), (["n5"], ["rail1"])]


@pytest.mark.slow
@pytest.mark.repeated(1)
def test_two_hosts_that_are_slow_together_fail_no_partner():
    slowdown = "slowdown:host=n4+n5,network=rail0,rate=40mbit,after=14,seconds=10"
    job = accept("mpi", "--duration", "30s", hosts=6, faults=["slow-link:rate=40mbit", slowdown])
    assert judged(job, "pass") == ["n3", "n6"] and set(judged(job, "fail")) <= {"n4", "n5"}, job
    assert {own["host"] for own in job.report["timeline"]["slowdowns"]} == {"n4", "n5"}, job


@pytest.mark.slow
@BOTH_PATHS
def test_a_link_that_flaps_fails_its_host_with_the_times(path):
    job = accept(path, "--duration", "50s", faults=["link-flap:host=n4,network=rail1,after=20,every=10"])
    assert_only_these_fail(job, ["n4"])
    flap = finding(job, "net.link-flap")
    assert (flap["hosts"], flap["interfaces"]) == (["n4"], ["rail1"])
    downs = [
        rise["time_s"] for rise in job.report["timeline"]["rises"] if rise["counter"] == "carrier_down_count"
    ]
    assert [round((time - downs[0]) / 10) for time in downs] == [0, 1, 2], job
    sent = dict.fromkeys(("mgmt", "rail0", "rail1"), 0)
    for traffic in (each for rank in job.report["ranks"] for each in rank["traffic"]):
        sent[traffic["interface"]] = sent.get(traffic["interface"], 0) + traffic["sent_bytes"]
    assert sent["mgmt"] <= 0.01 * (sent["rail0"] + sent["rail1"]), sent


@pytest.mark.slow
@BOTH_PATHS
def test_a_host_that_is_slow_for_a_while_fails_and_the_others_go_on(path):
    job = accept(
        path, "--duration", "40s", faults=["slowdown:host=n3,network=rail0,rate=40mbit,after=20,seconds=14"]
    )
    assert_only_these_fail(job, ["n3"])
    (slowdown,) = job.report["timeline"]["slowdowns"]
    assert (slowdown["host"], 7 < slowdown["end_s"] - slowdown["start_s"] < 18) == ("n3", True), job
    assert job.report["groups"][-1]["hosts"] == [host for host in HOSTS if host != "n3"]


@BOTH_PATHS
@pytest.mark.parametrize(
    "hosts", [pytest.param(HOSTS, marks=pytest.mark.slow), NINE_HOSTS], ids=["eight", "nine"]
)
def test_a_dead_rail_fails_its_host_and_hides_no_other_fault(path, hosts):
    faults = ["link-down:host=n6,network=rail1", "slow-host:host=n2,network=rail0,rate=40mbit"]
    job = accept(path, "--rounds", 4, hosts=len(hosts), faults=faults)
    assert_only_these_fail(job, ["n2", "n6"], hosts)
    assert "rail1" in job.report["verdicts"][5]["reasons"][0]


@BOTH_PATHS
@pytest.mark.parametrize("slow_host", [pytest.param("", marks=pytest.mark.slow), "n8"])
def test_a_weak_uplink_is_named_by_its_leaf(path, slow_host):
    faults = [WEAK_UPLINK] + [f"slow-host:host={slow_host},rate=50mbit"] * bool(slow_host)
    job = accept(path, *FABRIC, networks=LEAVES, hosts=9, faults=faults)
    assert (job.code, judged(job, "fail"), judged(job, "unclear")) == (
        1,
        [slow_host] * bool(slow_host),
        ["n4", "n5", "n6"],
    ), job
    assert finding(job, "net.slow-uplink")["switches"] == ["leaf2"]
    repeat = finding(job, "net.slow-uplink")["fix"].partition("to repeat the test:")[2]
    assert "n5" in repeat and not (slow_host and slow_host in repeat), job


@pytest.mark.slow
@BOTH_PATHS
def test_healthy_leaves_pass(path):
    job = accept(path, *FABRIC, networks=LEAVES, hosts=9)
    assert (job.code, judged(job, "pass"), job.report["oversubscription"]) == (0, NINE_HOSTS, None), job


@pytest.mark.slow
@BOTH_PATHS
def test_leaves_that_are_all_oversubscribed_pass_with_a_ratio(path):
    job = accept(path, *FABRIC, networks=[RAILS[0], "data:rate=100mbit,leaves=3,uplink=100mbit"], hosts=6)
    assert (job.code, judged(job, "pass")) == (0, HOSTS[:6]), job
    assert job.report["oversubscription"] == pytest.approx(2, rel=0.15)


@pytest.mark.slow
def test_a_host_that_the_fabric_file_leaves_out_makes_no_other_fail(tmp_path):
    (tmp_path / "fabric").write_text(
        "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=c Nodes=n5\n"
    )
    networks = [RAILS[0], "data:rate=100mbit,leaves=3,uplink=200mbit"]
    job = accept(
        "mpi",
        "--fabric",
        tmp_path / "fabric",
        networks=networks,
        hosts=6,
        faults=["slow-uplink:leaf=3,rate=100mbit"],
    )
    assert judged(job, "fail") == [] and any("n6" in line for line in job.report["unchecked"]), job


@pytest.mark.slow
@BOTH_PATHS
def test_without_the_fabric_a_weak_uplink_fails_no_host(path):
    job = accept(path, networks=LEAVES, hosts=9, faults=[WEAK_UPLINK])
    assert judged(job, "fail") == [], job
    assert "n[4-6]" in finding(job, "net.slow-uplink")["summary"], job


@pytest.mark.slow
@BOTH_PATHS
def test_a_slow_pair_is_repeated_before_it_is_named(path):
    job = accept(path, hosts=5, faults=["slow-link:host=n2,peer=n4,rate=40mbit"])
    assert (judged(job, "fail"), judged(job, "unclear")) == ([], ["n2", "n4"]), job
    rounds = {test["round"] for test in job.report["pairs"] if set(test["hosts"]) == {"n2", "n4"}}
    assert len(rounds) >= 2


@BOTH_PATHS
def test_a_test_that_is_cut_short_passes_nobody(tmp_path, path):
    program, backend = (EMULATED, ON_GPUS) if path == "gpu" else (NCCLBENCH, ())
    flags = ("accept", *backend, *QUICKLY, "--duration", "90s", "--good-hosts", tmp_path / "good")
    options = {"program": program, "launcher": selecting(RAILS), "networks": RAILS, "hosts": 3}
    job = disturbed_job("kill -TERM $LAUNCHER", *flags, **options)
    assert (judged(job, "unclear"), job.code != 0) == (HOSTS[:3], True), job
    assert "cut short" in job.report["verdicts"][0]["reasons"][0]
    assert not (tmp_path / "good").exists() or (tmp_path / "good").read_text() == ""


@pytest.mark.slow
@pytest.mark.repeated(1)
def test_the_command_on_the_page_reproduces_the_failure():
    faults = ["slow-host:host=n3,network=rail0,rate=40mbit"]
    job = accept("mpi", hosts=5, faults=faults)
    assert re.search(r"\d\d:\d\d:\d\dZ  pairs, round 1", job.out + job.err), job
    command = job.report["verdicts"][2]["reproduce"]
    again = with_report(
        lambda *report: lab(
            "sh", "-c", f'{command} "$@"', "-", *report, hosts=5, networks=RAILS, faults=faults
        )
    )
    assert (sorted(judged(again, "pass")), judged(again, "fail")) == (["n1", "n2"], ["n3"]), again
