"""The command line."""

import argparse
import os
import re
import sys

from labkit import launch_faults, timed_faults  # noqa: F401 (they enrol their faults)
from labkit.cluster import Host, Lab, Network, this_lab
from labkit.faults import FAULTS, prepare
from labkit.lifetime import execute, run_lab
from labkit.system import LabError, UsageError
from labkit.values import read_settings

BAD_USAGE, NO_LAB = 2, 125
MOST_HOSTS = 253

USAGE = """lab [OPTIONS] [--] COMMAND...   run COMMAND on n1 of a new lab
       lab on HOST COMMAND...          inside a lab: run a command on a host
       lab cause FAULT...              inside a lab: cause a fault now"""


def describe_faults() -> str:
    lines = ["faults, with their defaults (host takes all or n2+n3 too; network takes all or a name):"]
    for kind, (action, defaults) in FAULTS.items():
        settings = ",".join(f"{key}={value}" for key, value in defaults.items())
        lines.append(f"  {kind + ':' + settings:<51} {action.__doc__}")
    return "\n".join(lines)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="lab",
        usage=USAGE,
        description="A small cluster of namespaces, over which a plain mpiexec spreads its ranks.",
        epilog=describe_faults(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--hosts", type=int, default=2, metavar="N", help="hosts n1 to nN (default 2)")
    add("--slots", type=int, default=1, metavar="K", help="ranks a host (default 1)")
    add(
        "--network",
        action="append",
        metavar="NAME[:rate=400mbit,mtu=1500,leaves=3,uplink=1gbit]",
        help="repeatable (default eth0)",
    )
    add("--sshd", type=int, default=0, metavar="PORT", help="log in through a real sshd on this port")
    add("--fault", action="append", default=[], metavar="KIND[:KEY=VALUE,...]", help="repeatable")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser.parse_args(arguments)


def read_networks(texts: list[str]) -> list[Network]:
    networks: list[Network] = []
    for text in texts:
        name = text.partition(":")[0]
        if not re.fullmatch(r"[A-Za-z][\w.-]{0,14}", name, re.ASCII):
            raise UsageError(f"'{name}' cannot name an interface: use up to 15 letters and digits")
        if name == "lo" or any(name == network.name for network in networks):
            raise UsageError(f"there is an interface {name} already")
        settings = read_settings(text, {"rate": "", "mtu": "1500", "leaves": "0", "uplink": ""})
        mtu, leaves = int(settings["mtu"]), int(settings["leaves"])
        if settings["uplink"] and not leaves:
            raise UsageError(f"{name}: an uplink needs leaves")
        networks.append(Network(name, len(networks) + 1, settings["rate"], mtu, leaves, settings["uplink"]))
    return networks


def start(arguments: list[str]) -> int:
    options = parse(arguments)
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        raise UsageError("name a command to run, such as: mpiexec hostname")
    if not 1 <= options.hosts <= MOST_HOSTS or options.slots < 1:
        raise UsageError(f"--hosts must be from 1 to {MOST_HOSTS}, and --slots at least 1")
    if not 0 <= options.sshd < 65536:
        raise UsageError("--sshd takes a port")
    hosts = [Host(number + 1) for number in range(options.hosts)]
    cluster = Lab(hosts, read_networks(options.network or ["eth0"]), options.slots, options.sshd)
    if any(network.leaves > options.hosts for network in cluster.networks):
        raise UsageError("there are more leaves than hosts")
    return run_lab(cluster, [prepare(cluster, text) for text in options.fault], command)


def cause(texts: list[str]) -> int:
    cluster = this_lab()
    for action in [prepare(cluster, text) for text in texts]:
        action()
    cluster.save()
    return 0


def dispatch(arguments: list[str]) -> int:
    match arguments:
        case ["on", host, program, *words]:
            execute(this_lab().host(host), [program, *words], dict(os.environ))
        case ["login", host, *words]:  # mpiexec's ssh: a shell, and nothing of the caller's environment
            cluster = this_lab()
            execute(cluster.host(host), ["sh", "-c", " ".join(words)], cluster.environment)
        case ["cause", first, *others]:
            return cause([first, *others])
        case ["on" | "cause", *_]:
            raise UsageError(f"usage:\n       {USAGE}")
        case _:
            return start(arguments)


def main(arguments: list[str]) -> int:
    try:
        return dispatch(arguments)
    except (UsageError, LabError, OSError) as error:
        print(f"lab: {error}", file=sys.stderr)
        return BAD_USAGE if isinstance(error, UsageError) else NO_LAB
