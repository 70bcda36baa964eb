"""Made-up RDMA adapters and GPUs for the lab's hosts: a /sys/class of plain files, and fake drivers."""

import shlex

from jobs import with_report
from lab import LAB, lab
from support import BUILD, NCCLBENCH

FAKE_DRIVERS = {"LD_LIBRARY_PATH": str(BUILD / "fake-drivers")}
PORT = {
    "state": "4: ACTIVE",
    "phys_state": "5: LinkUp",
    "link_layer": "InfiniBand",
    "rate": "400 Gb/sec (4X NDR)",
}
COUNTERS = {"port_xmit_data": 10**12, "port_rcv_data": 10**12, "symbol_error": 65, "port_xmit_wait": 7}


def put(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{value}\n")


def add_adapter(directory, host, number, firmware="28.39", driver="mlx5_core", **port):
    """Adds mlx5_NUMBER to a host, and returns its port's directory."""
    classes = directory / host
    adapter = classes / f"infiniband/mlx5_{number}"
    device = classes / f"pci/0000:{0x5E + number:x}:00.0"
    put(adapter / "fw_ver", firmware)
    put(device / f"net/ib{number}/dev_port", 0)
    (device / "driver").symlink_to(f"../drivers/{driver}")
    (adapter / "device").symlink_to(f"../../pci/{device.name}")
    put(classes / f"infiniband_verbs/uverbs{number}/ibdev", adapter.name)
    put(directory / f"dev/infiniband/uverbs{number}", "")
    for direction in ("tx", "rx"):
        put(classes / f"net/ib{number}/statistics/{direction}_bytes", 0)
    for name, value in (PORT | port).items():
        put(adapter / "ports/1" / name, value)
    for name, value in COUNTERS.items():
        put(adapter / "ports/1/counters" / name, value)
    return adapter / "ports/1"


def on_made_up_hosts(directory, *arguments, beside="true", wrapper="", hosts=2, **options):
    """A job whose host nK has DIRECTORY/nK as its /sys/class. The shell runs `beside` meanwhile."""

    def launch(*report):
        mounts = [f"{LAB} on n{n} mount --bind {directory}/n{n} /sys/class" for n in range(1, hosts + 1)]
        rank = shlex.join(
            ["sh", "-c", f'exec "$@" {wrapper}', "-", *map(str, (NCCLBENCH, *arguments, *report))]
        )
        script = f"{' && '.join(mounts)} || exit; ({beside}) & mpiexec {rank}"
        return lab("sh", "-c", script, hosts=hosts, cwd=directory, **options)

    return with_report(launch)
