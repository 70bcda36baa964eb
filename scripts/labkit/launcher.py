"""Makes a plain mpiexec spread its ranks over the lab's hosts."""

import os
import shlex
import sys

from labkit.cluster import DIRECTORY, LAUNCHER_PORTS, SESSIONS, Lab
from labkit.sshd import HOME
from labkit.system import write

HOSTFILE = f"{DIRECTORY}/hostfile"
TOPOLOGY = f"{DIRECTORY}/topology.conf"
AGENT = f"{DIRECTORY}/login"
SCRIPT = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), "lab")


def describe_topology(cluster: Lab) -> str:
    """The last network's switches, as Slurm's topology.conf has them."""
    leaves: dict[str, list[str]] = {}
    for host in cluster.hosts:
        leaves.setdefault(f"leaf{cluster.leaf_of(host, cluster.networks[-1])}", []).append(host.name)
    lines = [f"SwitchName={leaf} Nodes={','.join(hosts)}\n" for leaf, hosts in leaves.items()]
    return "".join(lines) + f"SwitchName=spine Switches={','.join(leaves)}\n"


def prepare_launcher(cluster: Lab) -> dict[str, str]:
    """Writes the hostfile and the stand-in for ssh. Returns the environment of every host."""
    port = f" port={cluster.ssh_port}" if cluster.ssh_port else ""
    write(HOSTFILE, "".join(f"{host.name}{port} slots={cluster.slots}\n" for host in cluster.hosts))
    write(AGENT, f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", SCRIPT])} login "$@"\n')
    os.chmod(AGENT, 0o755)
    write(TOPOLOGY, describe_topology(cluster))

    first_network = cluster.networks[0].subnet
    launcher = [  # the name in Open MPI 4, the name in PRRTE (Open MPI 5), and the value
        ("orte_default_hostfile", "prte_default_hostfile", HOSTFILE),
        ("orte_tmpdir_base", "prte_tmpdir_base", SESSIONS),
        ("hwloc_base_binding_policy", "hwloc_default_binding_policy", "none"),
    ]
    if not cluster.ssh_port:  # with real logins, mpiexec is left to find its own way
        launcher += [
            ("plm_rsh_agent", "plm_ssh_agent", AGENT),
            ("plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn", "1"),
            ("oob_tcp_if_include", "prte_if_include", first_network),
        ]
    if cluster.has_firewall:
        launcher.append(("oob_tcp_dynamic_ipv4_ports", "oob_tcp_dynamic_ipv4_ports", LAUNCHER_PORTS))
    settings = {
        "LAB_HOSTFILE": HOSTFILE,
        "LAB_TOPOLOGY": TOPOLOGY,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader,tcp",
        "OMPI_MCA_mpi_yield_when_idle": "1",
    }
    for old_name, new_name, value in launcher:
        settings |= {f"OMPI_MCA_{old_name}": value, f"PRTE_MCA_{new_name}": value}
    # Inside an allocation, mpiexec would use the scheduler's hosts.
    own = {
        name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "PBS_", "LSB_"))
    }
    if cluster.ssh_port:
        own.pop("SSH_AUTH_SOCK", None)
        own["HOME"] = HOME
    return settings | own
