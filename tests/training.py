"""Plays SageMaker: gives each host of a lab its directory, and starts `train` there."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from jobs import MPI_DIR
from lab import LAB, lab
from support import BUILD, load_report

BRIEF = {"backend": "mpi", "maxbytes": '"1K"', "iters": "2", "no-probe": "True", "wait": "60"}
ENDLESS = BRIEF | {"minbytes": "64K", "maxbytes": "64K", "run_cycles": "0"}

# As on SageMaker, the containers share a host name that is none of the listed ones, and nothing steers MPI
# but for the lab's shared cores and /tmp.
FUNCTIONS = f"""
start() {{
  host=$1; shift
  {sys.executable} {LAB} on $host sh -ec '
    mount --bind "$0" ml; hostname aws
    exec env -i HOME=$HOME PATH={BUILD}:{MPI_DIR}:/usr/bin:/usr/sbin OMPI_MCA_mpi_yield_when_idle=1 \\
      PRTE_MCA_prte_tmpdir_base=/run/lab/sessions OMPI_MCA_orte_tmpdir_base=/run/lab/sessions \\
      TRAINING_JOB_NAME=job-7 AWS_SECRET_ACCESS_KEY=hush \\
      RES_OPTIONS="timeout:1 attempts:1" ncclbench-entry train --root ml "$@"' $host "$@" >$host/log 2>&1 &
  eval "$host=$!"
}}
finish() {{ for host; do eval "wait \\$$host"; echo $? >$host/code; done; }}
await() {{ until grep -qs "$1" "$2"; do kill -0 $! || exit 99; sleep 0.05; done; }}
await_rows() {{ await '"time_us"' n1/output/data/report-so-far.json; }}
cause() {{ {sys.executable} {LAB} cause "$@"; }}
"""


@dataclass(repr=False)
class Instance:
    """One host's /opt/ml."""

    root: Path
    processing: bool = False

    def configure(self, host, hosts, hyperparameters):
        config = self.root / ("config" if self.processing else "input/config")
        config.mkdir(parents=True)
        resources = {"current_host": host, "hosts": hosts}
        if not self.processing:
            resources["network_interface_name"] = "eth0"
            (config / "hyperparameters.json").write_text(json.dumps(hyperparameters))
        (config / "resourceconfig.json").write_text(json.dumps(resources))
        return self

    @property
    def output(self):
        return self.root / ("processing/output" if self.processing else "output/data")

    @property
    def code(self):
        return int((self.root / "code").read_text())

    @property
    def log(self):
        return (self.root / "log").read_text()

    @property
    def report(self):
        return load_report(self.output / "report.json")

    @property
    def properties(self):
        return json.loads((self.output / "properties.json").read_text())

    @property
    def failure(self):
        path = self.root / ("output/message" if self.processing else "output/failure")
        if not path.exists():
            return None
        assert len(path.read_bytes()) <= 1024
        return path.read_text()

    def __repr__(self):
        return self.log if (self.root / "log").exists() else str(self.root)


def metrics_in(log):
    return {name: float(value) for name, value in re.findall(r"ncclbench metric: (\w+)=(.*?);", log)}


def training_job(
    directory, scenario, hyperparameters=BRIEF, listed=("n1", "n2"), processing=False, **cluster
):
    """Runs a scenario, which is shell with the functions above, and returns the listed hosts."""
    (directory / "ml").mkdir()
    instances = [
        Instance(directory / host, processing).configure(host, listed, hyperparameters) for host in listed
    ]
    # The lab's own sshd goes unused, but it gives root a home without start-up files.
    outcome = lab(
        "sh", "-c", FUNCTIONS + scenario, sshd=22, cwd=directory, **{"hosts": len(listed)} | cluster
    )
    assert outcome.code == 0, (outcome, instances)
    return instances
