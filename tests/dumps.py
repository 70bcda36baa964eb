"""Made-up Flight Recorder dumps of a job on NCCL, and made-up stacks."""

import json
import pickle
from dataclasses import dataclass, replace

TORCH = "/opt/env/lib/python3.12/site-packages/torch/"
MAIN = [("step", "/job/train.py", 80), ("<module>", "/job/train.py", 200)]
IN_ALL_REDUCE = [("all_reduce", TORCH + "distributed/distributed_c10d.py", 2501), *MAIN]
IN_BACKWARD = [("_engine_run_backward", TORCH + "autograd/graph.py", 825), *MAIN]
IN_LOADER = [
    ("select", "/opt/env/lib/python3.12/selectors.py", 415),
    ("_try_get_data", TORCH + "utils/data/dataloader.py", 1243),
    ("load_batch", "/job/data.py", 88),
    *MAIN,
]
IN_OWN_CODE = [("save", "/job/checkpoint.py", 12), *MAIN]
IN_LAUNCHER = [("launch_agent", TORCH + "distributed/launcher/api.py", 260), ("<module>", "/bin/torchrun", 8)]
IN_THREAD = [("wait", "/opt/env/lib/python3.12/threading.py", 359)]
IN_THREAD += [("_bootstrap_inner", "/opt/env/lib/python3.12/threading.py", 1075)]


def py_spy_text(pid, stack):
    lines = [
        f"Process {pid}: python train.py --hf-token hf_{'a' * 34}",
        "Python v3.12.3 (/opt/env/bin/python)",
        "",
    ]
    for heading, frames in (
        (f'Thread {pid} (idle): "MainThread"', stack),
        ("Thread 0x7F3A (active+gil)", IN_THREAD),
    ):
        lines.append(heading)
        for name, path, line in frames:
            short = path.split("site-packages/")[1] if "site-packages" in path else path.rpartition("/")[2]
            lines.append(f"    {name} ({short}:{line})")
    return "\n".join(lines) + "\n"


def frames_of(stack):
    return [{"name": name, "filename": path, "line": line} for name, path, line in stack]


def py_spy_json(pid, stack):
    return [
        {"pid": pid, "thread_name": None, "owns_gil": False, "frames": frames_of(each)}
        for each in (IN_THREAD, stack)
    ]


@dataclass(frozen=True)
class Call:
    group: str
    name: str
    elements: int
    line: int
    datatype: str = "Float"
    peer: int | None = None


class MadeUpJob:
    """Each rank launches its calls ahead of its GPU, which runs them in order once its peers are there."""

    def __init__(self, tensor=2, data=2, stages=1, steps=6):
        self.size = tensor * data * stages
        self.groups = {"0": ("default_pg", list(range(self.size)))}
        self.programs = {}
        for rank in range(self.size):
            place, replica, stage = rank % tensor, rank // tensor % data, rank // (tensor * data)
            own = {
                "tp": [rank - place + each for each in range(tensor)],
                "dp": [rank + (each - replica) * tensor for each in range(data)],
                "pp": [rank + (each - stage) * tensor * data for each in range(stages)],
            }
            tp, dp, pp = (f"{kind}{ranks[0]}" for kind, ranks in own.items())
            self.groups |= {f"{kind}{ranks[0]}": (kind, ranks) for kind, ranks in own.items()}
            step = [Call(pp, f"recv {stage}<-{stage - 1}", 64, 10, peer=stage - 1)] if stage > 0 else []
            step += [Call(tp, "all_reduce", 512, 20), Call(tp, "all_to_all", 100 + rank, 30)]
            step += (
                [Call(pp, f"send {stage}->{stage + 1}", 64, 40, peer=stage + 1)] if stage + 1 < stages else []
            )
            step += [Call(dp, "_all_gather_base", 4096, 50), Call("0", "all_reduce", 1, 60)]
            self.programs[rank] = step * steps
        self.run()

    def stop_on_host(self, rank, position):
        del self.programs[rank][position:]
        return self.run()

    def stop_on_gpu(self, rank, position):
        """Its peers finish that call, and it does not."""
        self.run(last_call={rank: position})
        self.finished[rank] = position
        return self

    def cut_link(self, position):
        return self.run(last_call=dict.fromkeys(self.programs, position - 1))

    def change(self, rank, position, **fields):
        self.programs[rank][position] = replace(self.programs[rank][position], **fields)
        return self.run()

    def skip(self, rank, position):
        del self.programs[rank][position]
        return self.run()

    def run(self, last_call=None):
        self.finished = dict.fromkeys(self.programs, 0)

        def current(rank):
            may_go_on = self.finished[rank] <= (last_call or {}).get(rank, len(self.programs[rank]))
            return next(iter(self.programs[rank][self.finished[rank] :]), None) if may_go_on else None

        def matches(call, other):
            if other is None or other.group != call.group or call.peer is not None:
                return other is not None and other.group == call.group and other.name[:4] != call.name[:4]
            return other == call or call.name == other.name == "all_to_all"

        before = None
        while before != self.finished:
            before = dict(self.finished)
            for rank in self.programs:
                if call := current(rank):
                    members = self.groups[call.group][1]
                    peers = [members[call.peer]] if call.peer is not None else members
                    is_mutual = call.peer is None or (
                        current(peers[0]) and current(peers[0]).peer == members.index(rank)
                    )
                    if is_mutual and all(matches(call, current(peer)) for peer in peers):
                        self.finished |= {each: self.finished[each] + 1 for each in {rank, *peers}}
        return self

    def dump(self, rank, only_pending=False, ahead=7):
        own = [name for name, (_, ranks) in self.groups.items() if rank in ranks]
        own = own[:1] + (own[:0:-1] if rank % 2 else own[1:])  # a group's id differs between the ranks
        entries, counts, status = [], {}, {}
        for position, call in enumerate(self.programs[rank][: self.finished[rank] + ahead]):
            is_p2p, is_done = call.peer is not None, position < self.finished[rank]
            sequence = counts[call.group, is_p2p] = counts.get((call.group, is_p2p), 0) + 1
            progress = status.setdefault(str(own.index(call.group)), {"last_completed_collective": -1})
            progress |= {"last_enqueued_collective": sequence} | (
                {"last_completed_collective": sequence} if is_done else {}
            )
            stack = [*IN_ALL_REDUCE[:1], ("step", "/job/train.py", call.line)]
            entry = {
                "frames": frames_of(stack),
                "record_id": position,
                "pg_id": own.index(call.group),
                "process_group": (call.group, self.groups[call.group][0]),
                "collective_seq_id": counts.get((call.group, False), 0),
                "p2p_seq_id": counts.get((call.group, True), 0),
                "profiling_name": f"nccl:{call.name}",
                "time_created_ns": 1_700_000_000 * 10**9 + position * 10**6,
                "duration_ms": 0.25,
                "input_sizes": [[call.elements]],
                "input_dtypes": [call.datatype],
                "state": "completed" if is_done else "scheduled",
                "retired": is_done,
                "timeout_ms": 600_000,
            }
            entries += [] if only_pending and is_done else [entry]
        config = {
            name: {"name": name, "desc": self.groups[name][0], "ranks": str(self.groups[name][1])}
            for name in own
        }
        return {"version": "2.10", "pg_config": config, "pg_status": status, "entries": entries}

    def save(self, directory, without=(), as_json=False, **options):
        directory.mkdir(parents=True, exist_ok=True)
        for rank in sorted(set(self.programs) - set(without)):
            dump = self.dump(rank, **options)
            (directory / f"trace_{rank}").write_bytes(
                json.dumps(dump).encode() if as_json else pickle.dumps(dump, 2)
            )
        return directory
