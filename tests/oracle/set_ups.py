"""Asks the oracle about many set-ups, each in a network namespace of its own. Runs inside the lab.

set_ups.py ORACLE LIBRARY reads [{"interfaces", "settings"}, ...] and prints [{"report", "log"}, ...].
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def ip_commands(interfaces):
    for place, (name, state, addresses) in enumerate(interfaces):
        if name != "lo":
            far_end = f"far{place}"
            yield f"link add name {name} index {10 + place} type veth peer name {far_end} index {100 + place}"
            yield from (f"link set dev {device} addrgenmode none" for device in (name, far_end))
            if state != "no-carrier":
                yield f"link set dev {far_end} up"
        if state != "down":
            yield f"link set dev {name} up"
        for address in addresses:
            yield f"address add {address} dev {name}" + (" nodad" if "::" in address else "")
        yield f"link show dev {name}"  # makes the kernel catch up with the carrier


def query_oracle(set_up):
    script = 'ip -batch - >/dev/null && "$@"'
    done = subprocess.run(
        ["unshare", "--net", "sh", "-c", script, "sh", sys.argv[1], "nccl", sys.argv[2]],
        input="\n".join(ip_commands(set_up["interfaces"])) + "\n",
        env=os.environ
        | {"NCCL_DEBUG": "INFO", "PATH": os.environ["PATH"] + ":/usr/sbin"}
        | set_up["settings"],
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        sys.exit(f"{set_up}\n{done.stderr}")
    # Some releases print their version on standard output.
    return {"report": json.loads(done.stdout[done.stdout.index("{") :]), "log": done.stderr}


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        json.dump(list(pool.map(query_oracle, json.load(sys.stdin))), sys.stdout)
