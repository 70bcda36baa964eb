"""Made-up runs, as reports and as peers' output, and the commands that read them."""

import json
import random

from support import NCCLBENCH, run, validate

SIZES = [8 << power for power in range(20)]


def report(scale=1.0, *, noise=0.0, seed=0, hosts=("n1", "n2"), nccl="2.21.5", sizes=SIZES, **fields):
    """One launch at 20 us and 10 GB/s. `scale` multiplies the times, and may be a function of the size."""
    weather = random.Random(seed).lognormvariate(0, noise)
    rows = []
    for size in sizes:
        time = (20 + size / 1e4) * weather * (scale(size) if callable(scale) else scale)
        rate = size / time / 1e3
        rows.append(
            {"collective": "all_reduce", "datatype": "float", "op": "sum", "bytes": size, "in_place": False}
            | {"time_us": time, "algbw_GBps": rate, "busbw_GBps": rate, "wrong": 0}
        )
    traffic = [{"interface": "eth0", "transport": "tcp", "sent_bytes": 10**9, "received_bytes": 10**9}]
    return {
        "schema": "ncclbench.report",
        "schema_version": 1,
        "status": "ok",
        "tool": "ncclbench",
        "backend": "nccl",
        "timing": "pipelined",
        "rank_count": len(hosts),
        "ranks": [{"rank": rank, "host": host, "traffic": traffic} for rank, host in enumerate(hosts)],
        "processes": [{"index": 0, "host": hosts[0], "versions": {"nccl": nccl}}],
        "results": rows,
    } | fields


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def launches(directory, count, scale=1.0, *, noise=0.01, **fields):
    """A directory of launches, whose noise depends on its name alone."""
    for number in range(count):
        save(
            directory / f"{number}.json",
            report(scale, noise=noise, seed=f"{directory.name}{number}", **fields),
        )
    return directory


def runs_in(*inputs, stdin=None):
    outcome = run(NCCLBENCH, "report", *inputs, "--format", "json", stdin=stdin)
    assert outcome.code == 0, outcome
    document = json.loads(outcome.out)
    return document if isinstance(document, list) else [document]


def compare(*arguments):
    """The exit code and the comparison."""
    outcome = run(NCCLBENCH, "compare", *arguments, "--format", "json")
    assert outcome.out, outcome
    return outcome.code, validate(json.loads(outcome.out), "comparison")


def ids(document):
    return [finding["id"] for finding in document["findings"]]


BANNER = (
    "# nThread 1 nGpus 1 minBytes 1048576 maxBytes 2097152 step: 2(factor) warmup iters: 5 iters: 20 "
    "agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n"
) + "".join(
    f"#  Rank {rank} Group 0 Pid {70 + rank} on {host} device {rank % 2} [0000:1b:00] NVIDIA H100\n"
    for rank, host in enumerate(["oak", "oak", "51e6e78", "51e6e78"])
)
HEADER = "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
ROWS = (
    "  1048576  262144  float  sum  -1  50.00  20.97  31.46  0  52.00  20.16  30.25  0\n"
    "  2097152  524288  float  sum  -1  80.00  26.21  39.32  0  82.00  25.58  38.36  0\n"
)
FOOTER = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 34.8475 \n#\n"
NCCL_TESTS_LOG = BANNER + HEADER + ROWS + FOOTER

OSU_LOG = """
# OSU MPI Allreduce Latency Test v7.4
# Datatype: MPI_INT.
# Size       Avg Latency(us)
4                       5.47
2048                   20.93
"""

IMB_LOG = """
#    Intel(R) MPI Benchmarks 2021.3, MPI-1 part
# MPI_Datatype                   :   MPI_BYTE
# MPI_Datatype for reductions    :   MPI_FLOAT
# Benchmarking PingPong
# #processes = 2
       #bytes #repetitions      t[usec]   Mbytes/sec
            0         1000         0.21         0.00
# Benchmarking Allreduce
# #processes = 2
# ( 2 additional processes waiting in MPI_Barrier)
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            0         1000         0.03         0.05         0.04
         1024         1000         2.00         4.00         3.00
# Benchmarking Allgather
# #processes = 4
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
         1000         1000         1.00         3.00         2.00
# Benchmarking Barrier
# #processes = 4
 #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
         1000         1.00         2.00         1.50
# All processes entering MPI_Finalize
"""

NCCL_TESTS_JSON = {
    "version": 1,
    "start_time": "2026-01-31 12:00:00",
    "args": ["./build/all_gather_perf", "-g", "2"],
    "env": ["NCCL_ALGO=Ring", "AWS_SECRET_ACCESS_KEY=hunter2", "HOME=/root"],
    "nccl_version": 22807,
    "config": {
        "nthreads": 1,
        "ngpus": 2,
        "minimum_bytes": 1024,
        "devices": [
            {"rank": rank, "group": 0, "pid": 9, "hostname": host, "device": 0, "device_info": "H100"}
            for rank, host in ((0, "oak"), (2, "elm"))
        ],
    },
    "results": [
        {"size": 1024, "count": 64, "type": "float", "redop": "none", "root": "    -1"}
        | {"out_of_place": {"time": 10.0, "alg_bw": 0.1024, "bus_bw": 0.0768, "nwrong": 0.0}}
        | {"in_place": {"time": 8.0, "alg_bw": "nan", "bus_bw": 0.096, "nwrong": None}}
        | {"experiment_name": "AllGather"}
    ],
    "out_of_bounds": {"count": 0, "okay": True},
    "average_bus_bandwidth": {"bandwidth": 0.08, "okay": "unchecked"},
    "errors": [""],
}

HOSTILE = '<script>alert(1)</script>" onload="x\n|[x](y)\\,]]>&\x1b[2J\uffff'


def hostile_commands(directory):
    """`report` and `compare` on runs with every outcome, and markup wherever a user's text can stand."""
    finding = {"id": "nic.slower-path", "severity": "warning", "summary": HOSTILE, "fix": HOSTILE}
    slower = report(
        2, label=HOSTILE, hosts=(HOSTILE, "@n2"), nccl=HOSTILE, findings=[finding], notes=[HOSTILE]
    )
    slower["ranks"][0]["traffic"][0]["interface"] = HOSTILE
    runs = [
        report(label="=1+1", hosts=("=1+1", "n2")),
        slower,
        report(1.1),
        report(status="incomplete", sizes=[]),
    ]
    files = [save(directory / f"{number}.json", one) for number, one in enumerate(runs)]
    return {"report": ["report", *files], "compare": ["compare", *files, "--no-gate"]}
