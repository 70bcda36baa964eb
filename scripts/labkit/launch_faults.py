"""The faults that stop mpiexec from starting a job."""

import os
import tempfile
from pathlib import Path

from labkit.cluster import DIRECTORY
from labkit.faults import Target, add_rules, fault
from labkit.sshd import ssh_dir
from labkit.system import UsageError, mount, visiting


def ssh_port(target: Target) -> int:
    if not target.cluster.ssh_port:
        raise UsageError("this fault needs --sshd")
    return target.cluster.ssh_port


def drop_lines(path: Path, mark: str) -> None:
    """In place, since the file may be mounted."""
    path.write_text("".join(line for line in path.read_text().splitlines(True) if mark not in line))


@fault(host="n2", action="drop")
def ssh_blocked(target: Target) -> None:
    """ssh to a host gets no answer, or with action=reject is refused"""
    verdict = "drop" if target.settings["action"] == "drop" else "reject with tcp reset"
    for host in target.hosts:
        add_rules(host.pid, "inet", "input", [f"tcp dport {ssh_port(target)} {verdict}"])


@fault(host="n2")
def unknown_host_key(target: Target) -> None:
    """a host's key is in no known_hosts"""
    ssh_port(target)
    for host in target.hosts:
        key = (ssh_dir(host) / "host_key.pub").read_text().split()[1]
        for other in target.cluster.hosts:
            drop_lines(ssh_dir(other) / "known_hosts", key)


@fault(host="n2", peer="all")
def no_key(target: Target) -> None:
    """a host does not take its peers' keys"""
    ssh_port(target)
    for peer in target.peers:
        key = (ssh_dir(peer) / "id_ed25519.pub").read_text().split()[1]
        for host in target.hosts:
            drop_lines(ssh_dir(host) / "authorized_keys", key)


@fault(host="n2")
def no_name(target: Target) -> None:
    """a host is not in /etc/hosts, and no name server answers"""
    for host in target.hosts:
        drop_lines(Path(f"{DIRECTORY}/hosts"), f" {host.name}\n")


@fault("no-way-back", host="n2", network="all")
def block_callback(target: Target) -> None:
    """a host can be logged in to, but cannot connect to n1"""
    addresses = ", ".join(network.address(1) for network in target.networks)
    for host in target.hosts:
        add_rules(
            host.pid, "inet", "output", [f"ip daddr {{ {addresses} }} tcp flags & (syn | ack) == syn drop"]
        )


@fault(host="n2", path="/usr/bin/orted")
def missing_file(target: Target) -> None:
    """one host lacks a file, such as the daemon, the program or a library"""
    path = Path(target.settings["path"])
    if not path.exists():
        raise UsageError(f"missing-file: there is no {path}")
    directory = path.parent.resolve()
    for host in target.hosts:
        changes, work = (tempfile.mkdtemp(dir=DIRECTORY) for _ in range(2))
        os.chmod(changes, directory.stat().st_mode)
        with visiting(host.pid):
            mount(
                "overlay",
                str(directory),
                "overlay",
                options=f"lowerdir={directory},upperdir={changes},workdir={work}",
            )
            (directory / path.name).unlink()
