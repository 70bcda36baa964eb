"""`doctor` judges the set-up without a sweep, and NCCL's settings without a GPU."""

import pytest
from jobs import lab_job, pinned_to, with_report
from lab import lab
from support import NCCLBENCH

pytestmark = pytest.mark.alone

TWO_NETWORKS = ["eth0:rate=100mbit", "ib0:rate=400mbit"]


def test_alone_it_describes_this_host():
    job = with_report(lambda *report: lab(NCCLBENCH, "doctor", *report, hosts=1, networks=TWO_NETWORKS))
    assert (job.code, job.alarms, job.rows) == (0, [], []), job
    assert "10.0.2.1" in job.out


def test_it_tells_which_network_reaches_which_host_and_how_fast():
    job = lab_job("doctor", launcher=pinned_to("ib0"), hosts=3, networks=TWO_NETWORKS)
    assert (job.code, job.alarms) == (0, []), job
    paths = job.report["paths"]
    assert sum(path["reachable"] for path in paths) == 3 * 2 * 2
    for interface in ("eth0", "ib0"):
        measured = [path for path in paths if path["interface"] == interface and path["rates_Gbps"]]
        assert {path["from"] for path in measured} == {"n1", "n2", "n3"}


@pytest.mark.parametrize(
    ("setting", "faults", "finding", "hosts"),
    [
        ("^docker0", ["docker0"], "nic.loopback", ["n1", "n2", "n3"]),
        ("eth*", [], "nic.no-match", ["n1", "n2", "n3"]),
        ("=ib0", ["link-down:host=n2"], "nic.no-match", ["n2"]),
        ("br-", ["compose-bridges"], "nic.virtual-bridge", ["n1", "n2", "n3"]),
        ("docker0", ["docker0:carrier=yes"], "nic.duplicate-address", ["n1", "n2", "n3"]),
        ("=eth0", [], "nic.slower-path", ["n1", "n2", "n3"]),
        ("=ib0", ["black-hole:host=n3"], "net.unreachable", ["n3"]),
        ("=ib0", ["mtu"], "net.mtu", ["n1", "n2", "n3"]),
    ],
)
def test_it_judges_nccls_settings_without_a_gpu(setting, faults, finding, hosts):
    job = lab_job(
        "doctor", "--backend", "nccl",
        launcher=("-x", f"NCCL_SOCKET_IFNAME={setting}"), hosts=3, networks=TWO_NETWORKS, faults=faults,
    )  # fmt: skip
    assert (job.alarms[:1], job.first["hosts"]) == ([finding], hosts), job


def test_nccls_own_choice_is_quiet_beside_docker0():
    job = lab_job("doctor", "--backend", "nccl", hosts=3, networks=["eth0:rate=400mbit"], faults=["docker0"])
    assert (job.code, job.alarms) == (0, []), job
