"""How `explain` works back from the end of a job, whom it blames, and what it says of a healthy one."""

import random

import pytest
from logs import DIRECTORY, cases_in, explain
from support import NCCLBENCH, ROOT, alarms, run

TIME_LIMIT = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-31T12:00:00 DUE TO TIME LIMIT ***"
LOST_PEER = "RuntimeError: [gloo/transport/tcp/pair.cc:547] Connection closed by peer [10.0.0.3]:4711"


def timeout(rank, sequence=40, count=1024):
    return (
        f"[rank{rank}]:[E131 12:10:00.1 ProcessGroupNCCL.cpp:629] [Rank {rank}] Watchdog caught collective "
        f"operation timeout: WorkNCCL(SeqNum={sequence}, OpType=ALLREDUCE, NumelIn={count}, "
        f"NumelOut={count}, Timeout(ms)=600000) ran for 600010 milliseconds before timing out."
    )


def start(rank, size):
    return f"n{rank // 8}:{100 + rank}:9 [0] NCCL INFO comm 0x1 rank {rank} nranks {size} - Init COMPLETE"


def verdict(lines):
    found = alarms(explain("\n".join(lines) + "\n"))
    return found and (found[0]["id"], found[0]["ranks"], found[0]["hosts"])


def text_for(log):
    return run(NCCLBENCH, "explain", stdin=log).out


@pytest.mark.parametrize("size", [4, 16384])
def test_the_rank_that_is_absent_from_the_timeouts(size):
    lines = [start(rank, size) for rank in range(size)]
    lines += [timeout(rank) for rank in range(size - 1) for _ in range(2)]
    assert verdict(lines) == ("run.hang", [size - 1], [f"n{(size - 1) // 8}"])
    assert f"rank {size - 1} on n" in text_for("\n".join(lines)).splitlines()[0]


@pytest.mark.parametrize("size", [4, 16384])
def test_the_rank_that_is_furthest_behind(size):
    assert verdict([timeout(rank, 39 if rank == size - 2 else 40) for rank in range(size)])[1] == [size - 2]


def test_nobody_is_blamed_where_the_timeouts_do_not_tell():
    one_of_two_hosts = [start(rank, 16) for rank in range(8)] + [timeout(rank) for rank in range(8)]
    two_groups = [timeout(rank, 52 if rank < 2 else 4410) for rank in range(8)]
    assert verdict(one_of_two_hosts) == verdict(two_groups) == ("run.hang", [], [])


@pytest.mark.parametrize(("program", "culprits"), [("python train.py", [2]), ("torchrun train.py", [])])
def test_a_silent_task_is_a_rank_only_if_it_starts_no_others(program, culprits):
    gloo_timeout = (
        "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv"
    )
    lines = [f"+ srun --label {program}"] + [f"{task}: {gloo_timeout}" for task in (0, 1, 3)]
    assert verdict(lines)[:2] == ("run.hang", culprits)


def test_a_rank_that_was_told_of_the_timeout_but_has_no_call_pending():
    told = (
        "[rank{}]:[E131 ProcessGroupNCCL.cpp:1] Received a dump signal due to a collective timeout "
        "from rank 0. Last enqueued NCCL work: {}, last completed NCCL work: 39."
    )
    assert verdict([timeout(0), told.format(1, 40), told.format(2, 39), told.format(3, 40)])[1] == [2]


def test_an_error_of_every_rank_names_them_all():
    assert verdict([f"[rank{rank}]: KeyError: 'x'" for rank in range(4096)])[1] == list(range(4096))


@pytest.mark.parametrize("lines_of_epoch_0", [31, 32, 500])
def test_a_recurring_line_does_not_hide_the_work_after_it(lines_of_epoch_0):
    epochs = [0] * lines_of_epoch_0 + list(range(1, 9))
    report = explain("".join(f"epoch {epoch} batch 100 took 0.52 s\n" for epoch in epochs) + TIME_LIMIT)
    assert report["findings"][0]["id"] == "run.interrupted"
    assert "more time" in report["findings"][0]["fix"]


def test_an_error_that_was_outlived_is_a_note():
    steps = "".join(f"step {step} loss 0.5\n" for step in range(1, 9))
    report = explain(f"ValueError: bad sample\n{steps}{TIME_LIMIT}\n")
    assert report["findings"][0]["id"] == "run.interrupted" and "bad sample" in report["notes"][0]


def test_a_rank_that_died_does_not_outlive_its_error_through_the_steps_of_others():
    steps = [f"step {step} loss 0.5" for step in range(1, 99)]
    assert verdict(["[rank3]: ValueError: bad sample", *steps, TIME_LIMIT])[:2] == (
        "run.application-error",
        [3],
    )


def test_a_healthy_log_that_is_cut_anywhere_is_never_a_hang():
    lines = (ROOT / "tests/fixtures/real-nccl/nccl-tests-nic-count-differs.log").read_text().splitlines()
    for length in range(1, len(lines), 5):
        assert (verdict(lines[:length]) or ["run.incomplete"])[0] == "run.incomplete", length


def test_a_log_that_ends_early_hides_no_slow_path():
    lines = [
        "NCCL_IB_DISABLE set by environment to 1.",
        "NET/Socket : Using [0]ib0:10.0.0.1<0>",
        "Using network Socket",
    ]
    finding = alarms(explain("".join(f"n1:7:7 [0] NCCL INFO {line}\n" for line in lines)))[0]
    assert "NCCL_IB_DISABLE=1" in finding["summary"] and finding["fix"].startswith("unset NCCL_IB_DISABLE")


@pytest.mark.parametrize("error", ["Invalid argument", "Connection timed out"])
def test_a_fix_does_not_advise_what_is_set(error):
    failure = f"n1:7:7 [0] ibvwrap.cc:1 NCCL WARN Call to ibv_modify_qp failed with error {error}\n"
    assert "NCCL_IB_GID_INDEX=3" in alarms(explain(failure))[0]["fix"]
    finding = alarms(explain("n1:7:7 [0] NCCL INFO NCCL_IB_GID_INDEX set by environment to 3.\n" + failure))[
        0
    ]
    assert "NCCL_IB_GID_INDEX=3" not in finding["fix"]
    assert any("NCCL_IB_GID_INDEX" in line["text"] for line in finding["evidence"])


def test_a_fix_uses_the_libraries_that_the_log_shows():
    gloo = alarms(
        explain("RuntimeError: [gloo/transport/tcp/device.cc:84] x/gloo/ Unable to find address for: ib7")
    )
    module = alarms(explain("mpirun noticed nothing\nModuleNotFoundError: No module named 'einops'"))
    assert "GLOO_SOCKET_IFNAME=" in gloo[0]["fix"] and "OMPI" not in gloo[0]["fix"]
    assert "pip install" in module[0]["fix"] and "mpiexec" not in module[0]["fix"]


def test_a_healthy_log_gets_a_summary():
    lines = (
        "NCCL version 2.28.9+cuda12.8",
        "NET/IB : Using [0]mlx5_3:1/IB",
        "Channel 00/0 : 1[0] -> 0[0] [receive] via NET/IB/0/GDRDMA",
        "comm 0x1 rank {} nranks 2 - Init COMPLETE",
    )
    log = "".join(f"n{n}:7:7 [0] NCCL INFO {line.format(n)}\n" for n in (0, 1) for line in lines)
    assert " ".join(text_for(log + "step 1 loss 0.5\n").split()) == (
        "no fault found ranks 2 hosts n[0-1] versions NCCL 2.28.9 "
        "transports NET/IB adapters mlx5_3 GPUDirect yes"
    )


@pytest.mark.parametrize(
    "text", ["SwitchName=s0 Nodes=n[1-4]\n", '{"entries": []}\n', "srun is a launcher\n"]
)
def test_a_file_that_is_not_understood_is_not_called_healthy(text):
    assert "not recognised" in text_for(text) and "no fault found" not in text_for(text)


# Seeded properties

HARMLESS = [
    "n9:7:7 [0] NCCL INFO NET/Plugin: Could not find: libnccl-net.so",
    "/opt/env/lib/a.py:9: FutureWarning: this will raise a ValueError in future",
    "[W131 12:00:00.0 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3",
    "WARNING: could not import flash_attn: ModuleNotFoundError: No module named 'flash_attn'",
    "slurmstepd: error: couldn't chdir to `/work': No such file or directory: going to /tmp instead",
    "wandb: Network error (ConnectionError), entering retry loop.",
    "reading the data set from /data/shards",
]
PREFIXES = ["", "{}: ", "[1,{}]<stdout>:", "[{}] ", "2026-01-31T12:00:00.123Z ", "[pod/train-{}/main] "]
# The last lines of the culprit and of each other rank.
ENDINGS = {
    "run.application-error": (
        ["[rank2]: Traceback (most recent call last):", "[rank2]: KeyError: 'x'"],
        LOST_PEER,
    ),
    "gpu.out-of-memory": (["[rank2]: torch.OutOfMemoryError: CUDA out of memory."], None),
    "run.hang": ([], None),
    "run.collective-mismatch": ([timeout(2, count=8)], None),
    "run.rank-died": (["[rank2]: Fatal Python error: Segmentation fault"], LOST_PEER),
}


@pytest.mark.repeated(30)
@pytest.mark.parametrize("cause", ENDINGS)
def test_noise_prefixes_and_interleaving_change_neither_cause_nor_culprit(cause, attempt):
    own, others = ENDINGS[cause]
    for seed in range(6 * attempt, 6 * attempt + 6):
        chance = random.Random(seed)
        ranks = []
        for rank in range(8):
            ending = own if rank == 2 else [f"[rank{rank}]: {others}" if others else timeout(rank)]
            lines = [start(rank, 8), *(f"step {step} loss 0.5" for step in range(1, 12)), *ending]
            for _ in range(chance.randrange(4)):
                lines.insert(chance.randrange(len(lines) + 1), chance.choice(HARMLESS))
            ranks.append([PREFIXES[seed % 6].format(rank) + line for line in lines])
        # From line by line to one whole rank after another.
        burst, merged = chance.choice([1, 5, 99]), []
        while ranks := [lines for lines in ranks if lines]:
            lines = chance.choice(ranks)
            merged += lines[:burst]
            del lines[:burst]
        assert verdict(merged)[:2] == (cause, [2]), "\n".join(merged)


@pytest.mark.repeated(10)
def test_harmless_lines_and_prefixes_change_no_labelled_cause(attempt):
    chance = random.Random(attempt)
    for case in cases_in(DIRECTORY / "samples") + cases_in(DIRECTORY / "kinds.txt"):
        lines = case.text.splitlines()
        for noise in chance.sample(HARMLESS[1:], 3):
            lines.insert(chance.choice([0, len(lines)]), noise)
        prefix = chance.choice(["0: ", "[1,0]<stdout>:", "2026-01-31T12:00:00.123Z "])
        report = explain("".join(f"{prefix}{line}\n" for line in lines))
        assert case.is_answered_by(report), (case.name, lines, report["findings"])
