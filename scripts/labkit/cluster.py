"""What a lab consists of. The description is kept in the lab's own /run, for commands that come later."""

import os
import pickle
from dataclasses import dataclass, field

from labkit.system import UsageError

DIRECTORY = "/run/lab"
STATE = f"{DIRECTORY}/state"
SESSIONS = f"{DIRECTORY}/sessions"  # Open MPI's files; each host has its own
SWITCH = 1  # the process whose network namespace holds the switches
LAUNCHER_PORTS = "20000-20003"  # behind a firewall; few, since mpiexec listens on every one


@dataclass
class Network:
    name: str
    number: int
    rate: str
    mtu: int
    leaves: int = 0  # below one spine; without any, all hosts are on one switch
    uplink: str = ""  # the rate between a leaf and the spine

    @property
    def subnet(self) -> str:
        return self.address(0) + "/24"

    @property
    def gateway(self) -> str:
        return self.address(254)

    def address(self, host_number: int) -> str:
        return f"10.0.{self.number}.{host_number}"

    def uplink_ends(self, leaf: int) -> tuple[str, str]:
        """The port on the leaf, and that on the spine."""
        return f"up{self.number}-{leaf}", f"down{self.number}-{leaf}"

    def address6(self, host_number: int) -> str:
        return f"fd00:{self.number}::{host_number}"


@dataclass
class Host:
    number: int
    pid: int = 0  # of the process that holds its namespaces
    nics: dict[str, str] = field(default_factory=dict)  # by network: the end of the cable
    addressed: dict[str, str] = field(default_factory=dict)  # by network: the interface with the address

    @property
    def name(self) -> str:
        return f"n{self.number}"

    def port(self, network: Network) -> str:
        """The switch's end of the cable."""
        return f"{self.name}p{network.number}"


@dataclass
class Lab:
    hosts: list[Host]
    networks: list[Network]
    slots: int
    ssh_port: int = 0  # of a real sshd on each host
    has_firewall: bool = False
    environment: dict[str, str] = field(default_factory=dict)  # that a login to any host gives

    def host(self, name: str) -> Host:
        for host in self.hosts:
            if name == host.name or any(name == net.address(host.number) for net in self.networks):
                return host
        raise UsageError(f"there is no host '{name}': the hosts are n1 to n{len(self.hosts)}")

    def leaf_of(self, host: Host, network: Network) -> int:
        """From 1. Each leaf has consecutive hosts."""
        return (host.number - 1) * network.leaves // len(self.hosts) + 1

    def some_hosts(self, names: str) -> list[Host]:
        """The hosts meant by "all", "n2" or "n2+n3"."""
        return self.hosts if names == "all" else [self.host(name) for name in names.split("+")]

    def some_networks(self, name: str) -> list[Network]:
        """The networks meant by "all", "last" or a name."""
        named = [network for network in self.networks if network.name == name]
        chosen = named or {"all": self.networks, "last": self.networks[-1:]}.get(name)
        if not chosen:
            raise UsageError(f"there is no network '{name}', only {', '.join(n.name for n in self.networks)}")
        return chosen

    def save(self) -> None:
        draft = f"{STATE}.{os.getpid()}"
        with open(draft, "wb") as file:
            pickle.dump(self, file)
        os.rename(draft, STATE)


def this_lab() -> Lab:
    """The lab that this process runs in."""
    if not os.path.exists(STATE):
        raise UsageError("this works only inside a lab, as part of its COMMAND")
    with open(STATE, "rb") as file:
        cluster: Lab = pickle.load(file)
    return cluster
