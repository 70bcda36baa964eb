"""Namespaces, mounts and the programs that configure a network."""

import ctypes
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

NAMESPACES = {"mnt": 0x20000, "uts": 0x4000000, "user": 0x10000000, "pid": 0x20000000, "net": 0x40000000}
MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 0x20, 0x1000, 0x4000, 0x40000
PR_SET_PDEATHSIG = 1

libc = ctypes.CDLL(None, use_errno=True)


class UsageError(Exception):
    """The command line asks for something that makes no sense."""


class LabError(Exception):
    """This machine would not do what the lab needs."""


def check(result: int, action: str) -> None:
    if result != 0:
        raise LabError(f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def unshare(*kinds: str) -> None:
    check(libc.unshare(sum(NAMESPACES[kind] for kind in kinds)), f"make namespaces ({', '.join(kinds)})")


def isolate() -> None:
    """Leaves the machine's network and mounts. The next child starts a process namespace."""
    user, group = os.geteuid(), os.getegid()
    try:
        unshare("net", "uts", "mnt", "pid")
    except LabError:
        unshare("user", "net", "uts", "mnt", "pid")
        write("/proc/self/setgroups", "deny")
        write("/proc/self/uid_map", f"0 {user} 1")
        write("/proc/self/gid_map", f"0 {group} 1")
    mount("none", "/", flags=MS_REC | MS_PRIVATE)


def die_with_parent() -> None:
    check(libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL), "tie the lab to its parent")


def namespaces_of(pid: int) -> list[int]:
    return [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("net", "uts", "mnt")]


def join(namespaces: list[int]) -> None:
    directory = os.getcwd()
    for namespace in namespaces:
        check(libc.setns(namespace, 0), "enter a namespace")
        os.close(namespace)
    os.chdir(directory if os.path.isdir(directory) else "/")


def enter(pid: int) -> None:
    """Moves this process to the host that another process is on, in the same directory."""
    join(namespaces_of(pid))


@contextmanager
def visiting(pid: int) -> Iterator[None]:
    home = namespaces_of(os.getpid())
    enter(pid)
    try:
        yield
    finally:
        join(home)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    arguments = (
        os.fsencode(source),
        os.fsencode(target),
        kind.encode(),
        ctypes.c_ulong(flags),
        options.encode(),
    )
    check(libc.mount(*arguments), f"mount {target}")


def cover(target: str, kind: str, keep: list[str], options: str = "") -> None:
    """Mounts a new filesystem over a directory, and brings back some of the paths that this hides."""
    hidden = os.open(target, os.O_PATH)
    mount(kind, target, kind, options=options)
    for name in keep:
        old, new = f"/proc/self/fd/{hidden}/{name}", f"{target}/{name}"
        if os.path.isdir(old):
            os.makedirs(new, exist_ok=True)
        else:
            write(new, "")
        # Other programs make and remove their files meanwhile.
        libc.mount(os.fsencode(old), os.fsencode(new), None, ctypes.c_ulong(MS_BIND | MS_REC), None)
    os.close(hidden)


def tool(pid: int, program: str, *arguments: str, script: str = "") -> str:
    """Runs ip, tc, nft or ethtool in the network namespace of a process."""
    path = shutil.which(program, path=os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin")
    if path is None:
        raise LabError(f"{program} is not installed: the lab needs iproute2, nftables and ethtool")
    with visiting(pid):
        done = subprocess.run([path, *arguments], input=script, capture_output=True, text=True)
    if done.returncode != 0:
        raise LabError(f"{program} {' '.join(arguments)} failed: {done.stderr.strip()}\n{script}")
    return done.stdout


def batch(pid: int, program: str, commands: list[str]) -> None:
    """Runs commands of ip or tc, all in one process."""
    if commands:
        tool(pid, program, "-batch", "-", script="\n".join(commands) + "\n")
