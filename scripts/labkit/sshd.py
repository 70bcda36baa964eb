"""A real sshd on each host, with keys and a home directory that exist only in the lab."""

import os
import subprocess
import time
from pathlib import Path

from labkit.cluster import DIRECTORY, Host, Lab
from labkit.system import MS_BIND, LabError, mount, visiting

HOME = f"{DIRECTORY}/home"  # each host sees its own here
SSHD = "/usr/sbin/sshd"


def ssh_dir(host: Host) -> Path:
    """The host's ~/.ssh, as any host sees it."""
    return Path(f"{HOME}-{host.name}/.ssh")


def make_key(path: Path) -> str:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


def move_home() -> None:
    """ssh asks the password database, and not $HOME. A plain sh reads no start-up files."""
    others = [line for line in Path("/etc/passwd").read_text().splitlines() if not line.startswith("root:")]
    Path(f"{DIRECTORY}/passwd").write_text("\n".join([f"root:*:0:0::{HOME}:/bin/sh", *others, ""]))
    mount(f"{DIRECTORY}/passwd", "/etc/passwd", flags=MS_BIND)


def start_sshd(host: Host, port: int) -> None:
    directory = ssh_dir(host)
    settings = [f"Port={port}", f"HostKey={directory}/host_key", f"PidFile={directory}/sshd.pid"]
    settings += ["AuthenticationMethods=publickey", "MaxStartups=100"]
    with visiting(host.pid), open(directory / "sshd.log", "w") as log:
        move_home()
        mount(str(directory.parent), HOME, flags=MS_BIND)
        command = [SSHD, "-D", "-e", "-f", os.devnull, *(f"-o{setting}" for setting in settings)]
        sshd = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    while not (directory / "sshd.pid").exists():
        if sshd.poll() is not None:
            raise LabError(f"sshd does not start on {host.name}: {(directory / 'sshd.log').read_text()}")
        time.sleep(0.01)


def start_logins(cluster: Lab) -> None:
    """Every host can log in to every other, under any of its names."""
    if not os.path.exists(SSHD):
        raise LabError("--sshd needs openssh-server")
    if Path("/proc/self/setgroups").read_text().strip() == "deny":
        raise LabError("--sshd needs root, since sshd changes its user")
    for directory in (HOME, "/run/sshd"):
        os.makedirs(directory)
    known_hosts, authorized_keys = "", ""
    for host in cluster.hosts:
        ssh_dir(host).mkdir(parents=True)
        names = [host.name, *(f"{host.name}-{network.name}" for network in cluster.networks)]
        names += [network.address(host.number) for network in cluster.networks]
        if cluster.ssh_port != 22:
            names = [f"[{name}]:{cluster.ssh_port}" for name in names]
        known_hosts += f"{','.join(names)} {make_key(ssh_dir(host) / 'host_key')}"
        authorized_keys += make_key(ssh_dir(host) / "id_ed25519")
    for host in cluster.hosts:
        (ssh_dir(host) / "known_hosts").write_text(known_hosts)
        (ssh_dir(host) / "authorized_keys").write_text(authorized_keys)
        start_sshd(host, cluster.ssh_port)
