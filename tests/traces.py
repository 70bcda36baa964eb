"""Small traces in the forms of PyTorch's profiler and Horovod's timeline."""

import json

from samples import save
from support import NCCLBENCH, run, validate


def span(name, start, length, category="cpu_op", thread=1, **arguments):
    fields = {key.replace("_", " "): value for key, value in arguments.items()}
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": 1,
        "tid": thread,
        "ts": start,
        "dur": length,
        "args": fields,
    }


def nccl_call(number, collective, elements, *, ranks=(0, 1), dtype="Float", kernel_us=50):
    """One call, in all of the five events that a recent PyTorch writes for it."""
    start = 1000 * number
    facts = {
        "Collective_name": collective,
        "In_msg_nelems": elements,
        "dtype": dtype,
        "Group_size": len(ranks),
        "Process_Group_Ranks": json.dumps(list(ranks)),
    }
    return [
        span("record_param_comms", start, 30, **facts),
        span(
            f"nccl:{collective}",
            start + 1,
            20,
            "user_annotation",
            Input_Dims=[[elements]],
            Input_type=["float"],
        ),
        span("cudaLaunchKernelExC", start + 2, 5, "cuda_runtime", correlation=number),
        span("ncclDevKernel_Generic", start + 40, kernel_us, "kernel", 7, correlation=number, **facts),
        span(f"nccl:{collective}", start + 40, kernel_us, "gpu_user_annotation", 7),
    ]


def pytorch_trace(calls, *, rank=0, world=2, steps=1):
    """`calls` are the keyword arguments of `nccl_call`, for one step."""
    events = [
        span(f"ProfilerStep#{step}", 1000 * step * len(calls), 1000 * len(calls), "user_annotation")
        for step in range(steps)
    ]
    for number, call in enumerate(calls * steps):
        events += nccl_call(number, **{"ranks": range(world)} | call)
    return json.dumps(
        {"distributedInfo": {"rank": rank, "world_size": world}, "traceEvents": events}, indent=1
    )


def horovod_timeline(tensors, steps):
    """Without its closing bracket, as Horovod leaves it. Rank 1 is always 300 us late."""
    events = []
    for number, elements in enumerate(tensors * steps):
        own = {"pid": 1 + number % len(tensors), "ts": 1000 * number}
        late = own | {"ts": own["ts"] + 300}
        done = own | {"ts": own["ts"] + 500}
        events += [
            {"ph": "B", "name": "NEGOTIATE_ALLREDUCE"} | own,
            {"ph": "X", "name": "0", "dur": 0} | own,
            {"ph": "X", "name": "1", "dur": 0} | late,
            {"ph": "E"} | late,
            {"ph": "B", "name": "ALLREDUCE"} | late,
            {"ph": "B", "name": "NCCL_ALLREDUCE"} | late,
            {"ph": "E"} | done,
            {"ph": "E", "args": {"dtype": "float32", "shape": f"[{elements}]"}} | done,
        ]
    return "[\n" + "".join(json.dumps(event) + ",\n" for event in events)


def dry_run(*arguments):
    outcome = run(NCCLBENCH, "replay", "--dry-run", *arguments, "--json", "-")
    assert outcome.code == 0, outcome
    return validate(json.loads(outcome.out))


def workload_of(content, directory, *arguments):
    return dry_run(save(directory / "trace", content), *arguments)["workload"]


def totals(workload):
    return {name: (own["calls"], own["input_bytes"]) for name, own in workload["collectives"].items()}
