"""Runs commands in scripts/lab."""

import functools
import os
import sys

import pytest
from support import ROOT, run

LAB = ROOT / "scripts" / "lab"


@functools.cache
def unavailable_reason():
    """Why this machine cannot make the namespaces. Any other failure of the lab fails the tests."""
    outcome = run(sys.executable, LAB, "--hosts", 1, "true")
    refused = ("lab: cannot make namespaces", "lab: cannot mount", "lab: [Errno 1]", "lab: [Errno 13]")
    return outcome.err.strip() if outcome.err.startswith(refused) else None


def lab_command(*command, hosts=2, slots=1, networks=(), faults=(), sshd=0):
    """The words that run a command on n1 of a new lab. Skips the test where there can be no lab."""
    if unavailable_reason():
        pytest.skip(unavailable_reason())
    if sshd and os.geteuid() != 0:
        pytest.skip("sshd needs root")
    options = [f"--network={network}" for network in networks] + [f"--fault={fault}" for fault in faults]
    return [
        sys.executable,
        str(LAB),
        f"--hosts={hosts}",
        f"--slots={slots}",
        f"--sshd={sshd}",
        *options,
        "--",
        *map(str, command),
    ]


def lab(*command, hosts=2, slots=1, networks=(), faults=(), sshd=0, **run_options):
    """Runs a command on n1 of a new lab, as `support.run` does."""
    return run(
        *lab_command(*command, hosts=hosts, slots=slots, networks=networks, faults=faults, sshd=sshd),
        **run_options,
    )
