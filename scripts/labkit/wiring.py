"""Builds the hosts, the switches and the cables between them."""

import os
import signal
import socket
import time
from pathlib import Path

from labkit.cluster import DIRECTORY, SESSIONS, SWITCH, Host, Lab, Network
from labkit.shaping import throttle, throttle_uplink
from labkit.system import MS_BIND, LabError, batch, cover, mount, unshare, write


def set_kernel(settings: dict[str, int | str]) -> None:
    for name, value in settings.items():
        if os.path.exists(f"/proc/sys/net/{name}"):
            write(f"/proc/sys/net/{name}", str(value))


def become_host(name: str) -> None:
    unshare("net", "uts", "mnt")
    socket.sethostname(name)
    cover("/sys", "sysfs", keep=["fs/cgroup"])
    for directory in ("/dev/shm", SESSIONS):
        mount("tmpfs", directory, "tmpfs")
    set_kernel({"ipv6/conf/default/accept_dad": 0, "ipv6/conf/default/router_solicitations": 0})
    # The same on every machine, and the one that every namespace may choose. BBR varies its pace on purpose.
    set_kernel({"ipv4/tcp_congestion_control": "reno"})


def start_host(host: Host) -> None:
    """Starts the process that holds a host's namespaces."""
    reader, writer = os.pipe()
    host.pid = os.fork()
    if host.pid == 0:
        try:
            become_host(host.name)
            os.closerange(0, writer + 1)
            while True:
                signal.pause()
        except (LabError, OSError) as error:
            os.write(writer, str(error).encode())
        finally:
            os._exit(1)
    os.close(writer)
    with open(reader) as complaints:
        if complaint := complaints.read():
            raise LabError(complaint)


def name_hosts(cluster: Lab) -> None:
    lines = ["127.0.0.1 localhost", "::1 localhost"]
    for host in cluster.hosts:
        lines.append(f"{cluster.networks[0].address(host.number)} {host.name}")
        lines += [f"{net.address(host.number)} {host.name}-{net.name}" for net in cluster.networks]
    write(f"{DIRECTORY}/hosts", "\n".join(lines) + "\n")
    mount(f"{DIRECTORY}/hosts", "/etc/hosts", flags=MS_BIND)


def address_commands(host: Host, network: Network) -> list[str]:
    device = host.addressed[network.name]
    commands = [
        f"address replace {network.address(host.number)}/24 dev {device}",
        f"link set dev {device} up",
    ]
    if network.number == 1:
        commands.append(f"route replace default via {network.gateway}")
    return commands


def leaf_commands(network: Network, leaf: int) -> list[str]:
    bridge, mtu = f"leaf{network.number}-{leaf}", f"mtu {network.mtu}"
    up, down = network.uplink_ends(leaf)
    return [
        f"link add {bridge} up type bridge mcast_snooping 0",
        f"link add {up} {mtu} master {bridge} up type veth peer name {down} {mtu}",
        f"link set {down} master switch{network.number} up",
    ]


def lay_cables(cluster: Lab) -> None:
    commands = []
    for network in cluster.networks:
        switch, mtu = f"switch{network.number}", f"mtu {network.mtu}"
        commands.append(f"link add {switch} up type bridge mcast_snooping 0")
        for leaf in range(1, network.leaves + 1):
            commands += leaf_commands(network, leaf)
        for host in cluster.hosts:
            if network.leaves:
                switch = f"leaf{network.number}-{cluster.leaf_of(host, network)}"
            host.nics[network.name] = host.addressed[network.name] = network.name
            # The kernel takes a second to notice the carrier where both ends have the same index.
            port = f"{host.port(network)} index {1000 * network.number + 2 * host.number}"
            far_end = f"name {network.name} {mtu} netns {host.pid}"
            commands.append(f"link add {port} {mtu} master {switch} up type veth peer {far_end}")
    # A gateway that forwards nothing: a packet to a foreign subnet vanishes, as it does at a real site.
    commands.append(f"address add {cluster.networks[0].gateway}/24 dev switch1")
    batch(SWITCH, "ip", commands)
    for network in cluster.networks:
        for leaf in range(1, network.leaves + 1 if network.uplink else 0):
            throttle_uplink(network, leaf, network.uplink)


def wait_for_carrier(host: Host, devices: list[str], state: str = "up") -> None:
    batch(host.pid, "ip", [f"link show dev {device}" for device in devices])  # hurries newer kernels
    deadline = time.monotonic() + 10
    for device in devices:
        while Path(f"/proc/{host.pid}/root/sys/class/net/{device}/operstate").read_text().strip() != state:
            if time.monotonic() > deadline:
                raise LabError(f"{device} on {host.name} does not go {state}")
            time.sleep(0.01)


def build(cluster: Lab) -> None:
    """Runs as the first process of the lab's namespaces."""
    mount("proc", "/proc", "proc")
    mount("tmpfs", "/run", "tmpfs", options="mode=755")
    os.makedirs(SESSIONS)
    name_hosts(cluster)
    for host in cluster.hosts:
        start_host(host)
    set_kernel({"ipv4/ip_forward": 0, "ipv6/conf/default/disable_ipv6": 1})
    lay_cables(cluster)
    for host in cluster.hosts:
        addresses = [command for network in cluster.networks for command in address_commands(host, network)]
        batch(host.pid, "ip", ["link set lo up", *addresses])
        for network in cluster.networks:
            if network.rate:
                throttle(host, network, network.rate)
        wait_for_carrier(host, list(host.nics.values()))
