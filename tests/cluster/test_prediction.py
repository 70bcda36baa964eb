"""The predicted interfaces equal those that the real libraries pick."""

import json
import random
import re
import sys

import pytest
from lab import lab
from libraries import ORACLE, installed_nccl, open_mpi, released_nccl
from support import ROOT

NAMES = ["virbr0", "docker0", "br-1a2b", "eth10", "eth0", "eth1", "veth9", "ib0"]
SUBNET = {name: f"10.0.{place}" for place, name in enumerate(NAMES, 1)}


def machine(names=NAMES, **changes):
    """Interfaces as (name, state, addresses). A change is a state, or other addresses."""
    interfaces = [("lo", "up", [])]
    for place, name in enumerate(names, 1):
        usual = ([] if name == "veth9" else [f"{SUBNET[name]}.1/24"]) + [f"fe80::{place}/64"]
        change = changes.get(name, "up")
        interfaces.append((name, "up", change) if isinstance(change, list) else (name, change, usual))
    return interfaces


def case(interfaces, ifname=None, **settings):
    named = {f"NCCL_{name}": value for name, value in settings.items()}
    return {
        "interfaces": interfaces,
        "settings": named | ({} if ifname is None else {"NCCL_SOCKET_IFNAME": ifname}),
    }


FULL = machine()
ALIASED = machine(eth0=["10.0.5.1/24", "10.0.50.1/24 label eth0:1"])
NO_MATCH = ["=eth9,=eth1", "=^lo", "^=", "eth*", "ETH0", '"eth0"', "eth9, eth0", "mlx5_0", "10.0.0.1"]

# With the choice of release 2.28 and later.
KNOWN = [
    (case(machine(["virbr0"])), "lo"),
    (case(machine(["virbr0", "docker0"])), "docker0"),
    *((case(FULL, ifname), "ib0") for ifname in (None, "", "e")),
    (case(machine(NAMES[:-1])), "br-1a2b"),
    (case(machine(ib0="down")), "br-1a2b"),
    (case(machine(ib0=["fe80::8/64"])), "ib0 fe80::8"),
    *((case(FULL, ifname), "lo") for ifname in ("^docker0", ",,")),
    *((case(FULL, ifname), "virbr0") for ifname in ("^docker0,lo", "^lo,^virbr0")),
    (case(FULL, "^lo,docker,virbr"), "br-1a2b"),
    *(
        (case(FULL, ifname), "eth10")
        for ifname in ("^lo,docker,virbr,br-", "^=lo,virbr0,docker0,br-1a2b,eth1")
    ),
    *((case(FULL, ifname), "eth10") for ifname in ("eth", "eth1", "eth1,eth0", "eth1,^eth10")),
    (case(FULL, "=eth1"), "eth1"),
    (case(FULL, "=eth1,eth0"), "eth0"),
    *((case(FULL, ifname), None) for ifname in NO_MATCH),
    (case(FULL, "veth"), "veth9 fe80::7"),
    (case(FULL, "veth", SOCKET_FAMILY="AF_INET"), None),
    (case(FULL, "eth0", SOCKET_FAMILY="AF_INET6"), "eth0 fe80::5"),
    (case(FULL, "eth0", SOCKET_FAMILY="ipv6"), "eth0 10.0.5.1"),
    *((case(ALIASED, ifname), "eth0 10.0.5.1") for ifname in ("eth0:1", "=eth0:1")),
    *((case(machine(eth0=state), "eth0"), None) for state in ("down", "no-carrier")),
    (case(FULL, "eth0", COMM_ID="10.0.6.9:7000"), "eth1"),
    (case(FULL, "eth0", COMM_ID="10.9.9.9:7000"), None),
    (case(FULL, COMM_ID=""), None),
    (case(machine(ib0="down"), COMM_ID="10.0.8.9:7000"), "ib0"),
]


def random_case(seed):
    draw = random.Random(seed)
    names = draw.sample(
        [*NAMES, "ib1", "ibp3s0", "lowpan0", "bond0", "cni0", "docker_gw"], draw.randint(0, 7)
    )
    interfaces = [("lo", draw.choice(["up"] * 9 + ["down"]), [])]
    for place, name in enumerate(names, 1):
        kinds = [
            f"10.0.{place}.1/24",
            f"10.1.{place}.1/16 label {name}:1",
            f"fd00:{place}::1/64",
            f"fe80::{place}/64",
        ]
        addresses = [
            address
            for address, share in zip(kinds, (0.7, 0.2, 0.3, 0.5), strict=True)
            if draw.random() < share
        ]
        interfaces.append((name, draw.choice(["up"] * 4 + ["down", "no-carrier"]), addresses))

    def item():
        name = draw.choice([*names, "lo", "eth7"])
        return draw.choice([name] * 5 + [name[:2], name[:-1], f"{name}:1", f"^{name}", f" {name}", ":1", ""])

    ifname = draw.choice(["", "", "^", "=", "^="]) + ",".join(
        item() for _ in range(draw.choice([1, 1, 2, 3, 20]))
    )
    settings = {}
    if draw.random() < 0.25:
        settings["SOCKET_FAMILY"] = draw.choice(["AF_INET", "AF_INET6", "af_inet6"])
    if draw.random() < 0.15:
        place, scope = draw.randint(1, 4), draw.choice([*names, "lo"])
        roots = [f"10.0.{place}.9", "10.1.99.9", "127.0.0.1", f"[fd00:{place}::9]", f"[fe80::99%{scope}]"]
        settings["COMM_ID"] = draw.choice(roots) + ":7000"
    return case(interfaces, ifname if draw.random() < 0.65 else None, **settings)


def nccl_choices(library, cases):
    """What NCCL picks in each case, as "interface address" or None. Fails where the prediction differs."""
    outcome = lab(
        sys.executable, ROOT / "tests/oracle/set_ups.py", ORACLE, library, hosts=1, stdin=json.dumps(cases)
    )
    assert outcome.code == 0, outcome
    choices = []
    for set_up, answer in zip(cases, json.loads(outcome.out), strict=True):
        logged = re.search(r"Bootstrap ?: Using ([^:]+)(?::1(?=:10\.))?:([^%<]+)", answer["log"])
        chosen = logged.groups() if logged else (None, None)
        assert logged or answer["report"]["status"] == "failed", answer["log"]
        (process,) = answer["report"]["processes"]
        assert (
            process["predicted"]["nccl_bootstrap"],
            process["predicted"]["nccl_bootstrap_address"],
        ) == chosen, set_up
        assert process["nccl"]["bootstrap_address"] == chosen[1], answer["log"]
        choices.append(" ".join(chosen) if logged else None)
    return choices, tuple(map(int, process["versions"]["nccl"].split(".")))


def test_known_cases():
    choices, version = nccl_choices(installed_nccl(), [set_up for set_up, _ in KNOWN])
    if version >= (2, 28):
        for (set_up, expected), choice in zip(KNOWN, choices, strict=True):
            assert expected in (choice, choice and choice.split()[0]), set_up


def test_random_set_ups():
    choices, _ = nccl_choices(installed_nccl(), [random_case(seed) for seed in range(200)])
    assert len(set(choices)) > 30


@pytest.mark.slow
def test_a_release_that_takes_dead_links():
    cases = [case(machine(ib0="down")), *(set_up for set_up, _ in KNOWN), *map(random_case, range(200))]
    choices, version = nccl_choices(released_nccl("2.21.5"), cases)
    assert (version, choices[0]) == ((2, 21), "ib0 10.0.8.1")


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"exclude": "lo,eth1"},
        {"exclude": "10.0.2.0/24,10.7.0.0/24"},
        {"include": "eth1,docker0"},
        {"include": "10.0.0.0/16"},
        {"include": "10.7.0.0/24"},
        {"include": "10.8.0.0/24"},
        {"include": "eth0,eth"},
        {"include": "eth0", "exclude": "lo"},
    ],
    ids=str,
)
def test_open_mpi(parameters):
    script = """
        ip address add 10.7.0.1/24 dev eth1 label eth1:1
        ip address add 10.8.0.1/24 dev eth10
        mpiexec -np 1 --mca mpi_show_mca_params all "$@" """
    outcome = lab(
        *("sh", "-ec", script, "sh", ORACLE, "mpi", open_mpi()),
        hosts=1,
        networks=["eth0", "eth1", "eth10"],
        faults=["docker0"],
        env={f"OMPI_MCA_btl_tcp_if_{name}": value for name, value in parameters.items()},
    )
    # The transport registers this parameter for each interface that it takes.
    taken = dict.fromkeys(re.findall(r"btl_tcp_bandwidth_(\w+)", outcome.err))
    predicted = json.loads(outcome.out)["processes"][0]["predicted"]
    assert (predicted["mpi_tcp"], predicted["mpi_needs_tcp"]) == (list(taken), True)
