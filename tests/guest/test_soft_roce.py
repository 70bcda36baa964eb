"""Real verbs: Soft-RoCE between two guests. These show that the diagnoses work, and say nothing of speed."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from guest.machine import in_guest, kernel
from support import NCCLBENCH, alarms, load_report, run

pytestmark = pytest.mark.slow

BOOT = """
hostname g$number; printf '192.0.2.1 g1\\n192.0.2.2 g2\\n' >>/etc/hosts
modprobe -a virtio_net crc32_generic rdma_rxe rdma_ucm dummy
ip address add 192.0.2.$number/24 dev eth0; ip link set eth0 up
rdma link add rxe0 type rxe netdev eth0
ulimit -l unlimited
mkdir -p /run/sshd ~/.ssh; install -m 600 key ~/.ssh/id_ed25519; cp key.pub ~/.ssh/authorized_keys
"""

WORKER = """
/usr/sbin/sshd -f /dev/null -o LoginGraceTime=0 -h ~/.ssh/id_ed25519
until [ -e /run/done ]; do sleep 1; done
"""

# Debian's Open MPI has UCX turned off, so a plain mpiexec is the run over TCP.
LAUNCHER = f"""
echo "g2 $(cat key.pub)" >~/.ssh/known_hosts
for attempt in $(seq 300); do ssh -o BatchMode=yes g2 true && break; sleep 1; done
trap 'ssh g2 touch /run/done' EXIT
job() {{
  name=$1; shift
  timeout 900 mpiexec --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1 -H g1,g2 "$@" \\
    {NCCLBENCH} -b 64K -e 64K -n 4 --no-probe --json $name.json $flags 2>&1 | tail -60 >$name.log
  echo ${{PIPESTATUS[0]}} >$name.code
}}
verbs='--mca pml ucx -x UCX_TLS=rc,ud,self -x UCX_UD_VERBS_ETH_DGID_CHECK=n'
anything='--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_UD_VERBS_ETH_DGID_CHECK=n'
flags='--require rdma -T 600'
job rdma $verbs
job tcp
job mended $(sed -n 's/^  fix  *mpiexec \\(.*\\) \\.\\.\\.$/\\1/p' tcp.log)
flags='-T 600'
job wrong-name $anything -x UCX_NET_DEVICES=mlx5_0:1,eth0

flags='-T 60'
job memlock $verbs prlimit --memlock=65536 setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock

flags='-T 600'
ssh g2 'rdma link delete rxe0; ip link add cable type dummy; rdma link add rxe0 type rxe netdev cable'
job port-down $anything
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Boots once for all the runs. Gives a function from a run's name to its exit code and report."""
    directories = [tmp_path_factory.mktemp(f"g{number}") for number in (1, 2)]
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directories[0] / "key")
    run("cp", directories[0] / "key", directories[0] / "key.pub", directories[1])
    ends = [directory / "cable" for directory in directories]

    def boot(number, script):
        own, other = ends if number == 1 else reversed(ends)
        cable = f"dgram,id=lan,local.type=unix,local.path={own},remote.type=unix,remote.path={other}"
        nic = f"virtio-net-pci,netdev=lan,mac=52:54:00:00:00:0{number}"
        flags = ["-smp", "1", "-netdev", cable, "-device", nic]
        return in_guest(
            f"number={number}\n{BOOT}{script}", directories[number - 1], qemu_flags=flags, timeout=3000
        )

    kernel()  # fetched once, before two threads want it
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(boot, (1, 2), (LAUNCHER, WORKER)))

    def result_of(name):
        print(outcomes, (directories[0] / f"{name}.log").read_text())
        return int((directories[0] / f"{name}.code").read_text()), load_report(
            directories[0] / f"{name}.json"
        )

    return result_of


def carriers(report):
    """Each rank's busiest path."""
    busiest = [max(rank["traffic"], key=lambda traffic: traffic["sent_bytes"]) for rank in report["ranks"]]
    return [(traffic["interface"], traffic["transport"]) for traffic in busiest]


def faults(report):
    """The emulated processors are busy, and that is rightly reported."""
    return [
        own["id"]
        for own in alarms(report)
        if not own["id"].startswith(("cpu.", "run.noisy", "run.straggler"))
    ]


@pytest.mark.parametrize("name", ["rdma", "mended"])
def test_a_run_through_ucx_and_the_printed_fix_use_rdma(job, name):
    code, report = job(name)
    assert (code, faults(report), carriers(report)) == (0, [], [("rxe0", "rdma")] * 2)
    (port,) = report["hosts"][0]["rdma_ports"]
    assert (port["netdev"], port["mtu"], port["obstacle"]) == ("eth0", 1024, None)
    assert {"index": 1, "address": "192.0.2.1", "type": "RoCE v2", "netdev": "eth0"} in port["gids"]


def test_the_same_run_over_tcp(job):
    code, report = job("tcp")
    assert (code, faults(report)) == (1, ["run.requirement", "rdma.fallback-to-tcp"])
    assert carriers(report) == [("eth0", "tcp")] * 2


@pytest.mark.parametrize(
    ("name", "exit_code", "finding", "culprit"),
    [
        ("wrong-name", 0, "nic.no-match", "g1"),
        ("port-down", 0, "rdma.port-down", "g2"),
        ("memlock", 3, "rdma.memlock", "g1"),
    ],
)
def test_each_fault_gets_its_finding(job, name, exit_code, finding, culprit):
    code, report = job(name)
    assert (code, faults(report)) == (exit_code, [finding]) and culprit in alarms(report)[0]["hosts"]
