"""Starts a lab and ends it. When its first process ends, the kernel ends the others and frees the rest."""

import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from labkit.cluster import Host, Lab
from labkit.launcher import prepare_launcher
from labkit.sshd import start_logins
from labkit.system import die_with_parent, enter, isolate
from labkit.wiring import build

PASSED_ON = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
SI_KERNEL = 0x80


def execute(host: Host, command: list[str], environment: dict[str, str]) -> NoReturn:
    enter(host.pid)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"lab: {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def supervise(child: int) -> int:
    """Passes signals on to a child, buries orphans, and returns the child's exit code as a shell would."""
    while True:
        received = signal.sigwaitinfo({signal.SIGCHLD, *PASSED_ON})
        if received.si_signo != signal.SIGCHLD:
            if received.si_code != SI_KERNEL:  # Ctrl-C has reached the whole group already
                os.kill(child, received.si_signo)
            continue
        while (ended := os.waitpid(-1, os.WNOHANG))[0] != 0:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code


def run_lab(cluster: Lab, faults: list[Callable[[], None]], command: list[str]) -> int:
    """Returns twice: in the lab's first process, and then with that one's exit code outside."""
    isolate()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *PASSED_ON})
    if first_process := os.fork():
        return supervise(first_process)

    die_with_parent()
    build(cluster)
    if cluster.ssh_port:
        start_logins(cluster)
    for cause in faults:
        cause()
    cluster.environment = prepare_launcher(cluster)
    cluster.save()
    if child := os.fork():
        return supervise(child)
    execute(cluster.hosts[0], command, cluster.environment)
