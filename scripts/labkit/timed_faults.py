"""Faults that come and go. Their times count from when they are caused."""

import os
import time
from collections.abc import Callable

from labkit.faults import Target, fault, set_ports, slow_host
from labkit.shaping import unthrottle


def in_background(target: Target, begin: Callable[[], None], end: Callable[[], None]) -> None:
    if os.fork():
        return
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):  # whoever reads the lab's output does not wait for this process
            os.dup2(nowhere, descriptor)
        first = time.monotonic() + float(target.settings["after"])
        for number in range(int(target.settings.get("count", 1))):
            time.sleep(max(0, first + number * float(target.settings.get("every", 0)) - time.monotonic()))
            begin()
            time.sleep(float(target.settings["seconds"]))
            end()
    finally:
        os._exit(0)


@fault(host="n2", network="last", after="10", seconds="2", every="10", count="3")
def link_flap(target: Target) -> None:
    """a NIC loses its carrier and gets it back, several times"""
    in_background(target, lambda: set_ports(target, "down"), lambda: set_ports(target, "up"))


@fault(host="n2", network="last", rate="50mbit", after="10", seconds="10")
def slowdown(target: Target) -> None:
    """one host's cable is slow for a while"""

    def recover() -> None:
        for host, network in target.cables():
            unthrottle(host, network)

    in_background(target, lambda: slow_host(target), recover)
