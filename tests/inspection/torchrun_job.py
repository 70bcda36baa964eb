"""Runs parallel_training.py under torchrun in a lab, and inspects it. This is also the script that does that.

The script leaves in the job's directory: logs/, dumps/, stacks/, and for each inspection NAME.json.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAB = HERE.parent.parent / "scripts/lab"
NETWORKS = ["mgmt:rate=50mbit", "data:rate=200mbit"]
HOSTS = 4


def run_job(directory, fault="none", culprit=0, inspections=None, each=1, **settings):
    """`inspections` has the flags of each by its name. Returns their reports, with `code` and `seconds`."""
    from lab import lab
    from libraries import conda_environment
    from support import NCCLBENCH, load_report

    programs = conda_environment("training", "pytorch-cpu=2.10", "py-spy") / "bin"
    order = {"fault": fault, "culprit": culprit, "inspections": inspections or {}, "each": each}
    order |= {"program": str(NCCLBENCH), "torchrun": str(programs / "torchrun")}
    (directory / "bin").mkdir(parents=True)
    if settings.pop("py_spy", True):
        (directory / "bin/py-spy").symlink_to(programs / "py-spy")
    env = {"JOB": str(directory), "PATH": f"{directory}/bin:{os.environ['PATH']}"} | settings
    outcome = lab(
        sys.executable, __file__, json.dumps(order), hosts=HOSTS, networks=NETWORKS, env=env, timeout=400
    )
    assert outcome.code == 0, outcome
    return {
        name: load_report(directory / f"{name}.json") | ending
        for name, ending in json.loads(outcome.out).items()
    }


def wait_for(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"no {what}"
        time.sleep(0.1)


def start_hosts(job, order):
    env = os.environ | {
        "TORCH_FR_BUFFER_SIZE": "2000",
        "TORCH_FR_DUMP_TEMP_FILE": f"{job}/dumps/trace_",
        "TORCH_NCCL_DEBUG_INFO_PIPE_FILE": f"{job}/pipe_",
        "OMP_NUM_THREADS": "1",
        "RES_OPTIONS": "timeout:1 attempts:1",
        "WANDB_API_KEY": "not-for-reports",
    }
    agents = []
    for index in range(HOSTS):
        is_slow = order["fault"] == "slow-nic" and index == order["culprit"] // order["each"]
        command = [sys.executable, LAB, "on", f"n{index + 1}", order["torchrun"], f"--nnodes={HOSTS}"]
        command += [f"--nproc-per-node={order['each']}", f"--node-rank={index}", "--master-addr=n1"]
        with open(job / f"logs/n{index + 1}.log", "w") as log:
            own = env | {"GLOO_SOCKET_IFNAME": "mgmt" if is_slow else "data"}
            agents.append(
                subprocess.Popen([*command, HERE / "parallel_training.py"], env=own, stdout=log, stderr=log)
            )
    return agents


def cause(job, order):
    fault, culprit = order["fault"], order["culprit"]
    if fault in ("link-down", "black-hole"):
        subprocess.run(
            [sys.executable, LAB, "cause", f"{fault}:host=n{culprit // order['each'] + 1}"], check=True
        )
    elif fault not in ("none", "slow-nic"):
        (job / "order").write_text(f"{fault} {culprit}")
        (job / "order").rename(job / "fault")
    time.sleep(1)


def inspect(job, program, name, flags):
    """A first flag such as n2 is the host to run on."""
    on_host = [sys.executable, LAB, "on", flags[0]] if flags and not flags[0].startswith("-") else []
    start = time.monotonic()
    with open(job / f"{name}.txt", "w") as text:
        command = [*on_host, program, "inspect", *flags[bool(on_host) :], "--json", job / f"{name}.json"]
        code = subprocess.run(command, stdout=text, stderr=text).returncode
    return {"code": code, "seconds": time.monotonic() - start}


def save_stacks(job, report):
    for rank in json.loads(report.read_text())["job_state"]["ranks"]:
        if rank["stack"]:
            with open(job / f"stacks/rank{rank['rank']}.txt", "w") as file:
                subprocess.run(["py-spy", "dump", "--nonblocking", "--pid", str(rank["pid"])], stdout=file)


def main(order):
    job = Path(os.environ["JOB"])
    for name in ("logs", "dumps", "stacks"):
        (job / name).mkdir()
    agents = start_hosts(job, order)
    wait_for((job / "started").exists, "start")
    cause(job, order)
    endings = {
        name: inspect(job, order["program"], name, flags) for name, flags in order["inspections"].items()
    }
    if endings:
        save_stacks(job, job / f"{next(iter(endings))}.json")

    # Only the dumps that the job writes by itself, as it ends, are kept.
    for dump in (job / "dumps").iterdir():
        if "--dump" in str(order["inspections"]) and not (job / f"ended-{dump.name.split('_')[1]}").exists():
            dump.unlink()
    (job / "finish").touch()
    wait_for(lambda: sum(agent.poll() is None for agent in agents) <= 1, "end")
    time.sleep(1)
    for agent in agents:
        agent.terminate()
    time.sleep(1)
    print(json.dumps(endings))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
