"""The stand-in judges the NCCL backend, so it is checked itself. Its ranks are threads of this process."""

import ctypes
import math
import random
import signal
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_void_p

import pytest
from lab import lab
from support import STAND_IN, run

SYSTEM_ERROR, INVALID_ARGUMENT, INVALID_USAGE, REMOTE_ERROR = 2, 4, 5, 6
I8, U8, I32, U32, I64, U64, F16, F32, F64, BF16, E4M3, E5M2 = range(12)
SUM, PROD, MAX, MIN, AVG = range(5)
CODES = {I8: "b", U8: "B", I32: "i", U32: "I", I64: "q", U64: "Q", F16: "e", F32: "f", F64: "d"}


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_byte * 128),)


@pytest.fixture
def nccl(monkeypatch):
    monkeypatch.delenv("NCCL_SOCKET_IFNAME", raising=False)
    if b"san_init" in STAND_IN.read_bytes():
        pytest.skip("Python cannot load a library that was built with a sanitizer")
    library = ctypes.CDLL(str(STAND_IN))
    library.ncclGetLastError.restype = ctypes.c_char_p
    return library


def communicators(nccl, size):
    unique, comms = UniqueId(), [c_void_p() for _ in range(size)]
    assert nccl.ncclGetUniqueId(byref(unique)) == 0
    nccl.ncclGroupStart()
    for rank, comm in enumerate(comms):
        assert nccl.ncclCommInitRank(byref(comm), size, unique, rank) == 0
    assert nccl.ncclGroupEnd() == 0
    return comms


def buffer(values, code="i"):
    return (ctypes.c_char * (len(values) * struct.calcsize(code))).from_buffer_copy(
        struct.pack(f"{len(values)}{code}", *values)
    )


def contents(memory, code="i"):
    return [value for (value,) in struct.iter_unpack(code, bytes(memory))]


def call(nccl, name, comm, source, target, count, *rest):
    return getattr(nccl, f"nccl{name}")(source, target, c_size_t(count), *rest, comm, None)


def on_each(comms, action):
    with ThreadPoolExecutor(len(comms)) as pool:
        return list(pool.map(action, range(len(comms)), comms))


def all_reduce(nccl, inputs, datatype, op, code):
    def one_rank(rank, comm):
        memory = buffer(inputs[rank], code)
        assert call(nccl, "AllReduce", comm, memory, memory, len(inputs[rank]), datatype, op) == 0
        assert nccl.ncclCommDestroy(comm) == 0
        return contents(memory, code)

    return on_each(communicators(nccl, len(inputs)), one_rank)


def refused(nccl, result, code, words):
    return result == code and words in nccl.ncclGetLastError(None).decode()


@pytest.mark.parametrize(("size", "count"), [(1, 3), (2, 1), (3, 40_000), (7, 5)])
def test_every_collective_gives_its_definition(nccl, size, count):
    data = [[rank * 1_000_003 + i for i in range(size * count)] for rank in range(size)]
    total = [sum(column) for column in zip(*data, strict=True)]
    root = size // 2

    def one_rank(rank, comm):
        own = slice(rank * count, (rank + 1) * count)
        gathered = [value for row in data for value in row[:count]]
        for name, rest, expected in [
            ("AllReduce", [SUM], total[:count]),
            ("AllGather", [], gathered),
            ("ReduceScatter", [SUM], total[own]),
            ("Broadcast", [root], data[root][:count]),
            ("Reduce", [SUM, root], total[:count] if rank == root else []),
            ("AlltoAll", [], [value for row in data for value in row[own]]),
            ("Gather", [root], gathered if rank == root else []),
            ("Scatter", [root], data[root][own]),
        ]:
            output = buffer([-1] * (len(expected) + 1))
            assert call(nccl, name, comm, buffer(data[rank]), output, count, I32, *rest) == 0
            assert contents(output) == [*expected, -1], name

        source, output = buffer(data[rank]), buffer([0] * count)
        nccl.ncclGroupStart()
        nccl.ncclSend(source, c_size_t(count), I32, (rank + 1) % size, comm, None)
        nccl.ncclRecv(output, c_size_t(count), I32, (rank - 1) % size, comm, None)
        assert nccl.ncclGroupEnd() == 0
        assert contents(output) == data[rank - 1][:count]

    on_each(communicators(nccl, size), one_rank)


@pytest.mark.parametrize("datatype", CODES)
def test_operations(nccl, datatype):
    inputs = [[1, 8], [2, 4], [6, 1], [3, 3]]
    for op, expected in {SUM: [12, 16], PROD: [36, 96], MAX: [6, 8], MIN: [1, 1], AVG: [3, 4]}.items():
        assert all_reduce(nccl, inputs, datatype, op, CODES[datatype]) == [expected] * 4


def test_integers_wrap_and_average_towards_zero(nccl):
    assert all_reduce(nccl, [[100, -3], [100, -4]], I8, AVG, "b")[0] == [-28, -3]


@pytest.mark.parametrize(
    ("datatype", "code", "mantissa", "bias", "largest"),
    [
        (F16, "H", 10, 15, 0x7BFF),
        (BF16, "H", 7, 127, 0x7F7F),
        (E4M3, "B", 3, 7, 0x7E),
        (E5M2, "B", 2, 15, 0x7B),
    ],
)
def test_small_floats_round_to_the_nearest_even(nccl, datatype, code, mantissa, bias, largest):
    def value(bits):
        exponent, fraction = divmod(bits, 1 << mantissa)
        return math.ldexp(fraction / (1 << mantissa) + (exponent > 0), max(exponent, 1) - bias)

    ceiling = largest if code == "B" else largest + 1  # FP8 saturates, and the others reach infinity
    generator = random.Random(datatype)
    inputs = [[generator.randrange(largest + 1) for _ in range(3000)] for _ in range(2)]
    for op, exact in ((SUM, lambda a, b: a + b), (PROD, lambda a, b: a * b)):
        for a, b, got in zip(*inputs, all_reduce(nccl, inputs, datatype, op, code)[0], strict=True):
            wanted = min(exact(value(a), value(b)), value(ceiling))
            near = range(max(got - 1, 0), min(got + 1, ceiling) + 1)
            assert got == min(near, key=lambda bits: (abs(value(bits) - wanted), bits % 2))


def test_an_operator_may_be_destroyed_before_its_group_ends(nccl):
    comms, buffers = communicators(nccl, 2), [buffer([1, 10]), buffer([100, 1000])]
    nccl.ncclGroupStart()
    for factor, comm, memory in zip((2, 3), comms, buffers, strict=True):
        op = c_int()
        assert nccl.ncclRedOpCreatePreMulSum(byref(op), buffer([factor]), I32, 1, comm) == 0
        assert call(nccl, "AllReduce", comm, memory, memory, 2, I32, op) == 0
        assert nccl.ncclRedOpDestroy(op, comm) == 0
    assert nccl.ncclGroupEnd() == 0
    assert contents(buffers[1]) == [302, 3020]
    assert refused(
        nccl, call(nccl, "AllReduce", comm, memory, memory, 2, I32, op), INVALID_ARGUMENT, "unknown"
    )


@pytest.mark.parametrize("other", [(3, I32, SUM, 0), (2, U32, SUM, 0), (2, I32, MAX, 0), (2, I32, SUM, 1)])
def test_ranks_must_agree(nccl, other):
    comms, memory = communicators(nccl, 2), [buffer([0] * 4), buffer([0] * 4)]
    nccl.ncclGroupStart()
    call(nccl, "Reduce", comms[0], memory[0], memory[0], 2, I32, SUM, 0)
    call(nccl, "Reduce", comms[1], memory[1], memory[1], *other)
    assert refused(nccl, nccl.ncclGroupEnd(), INVALID_USAGE, "mismatch")


def test_misuse_is_refused(nccl):
    (alone,), (_, second) = communicators(nccl, 1), communicators(nccl, 2)
    memory, handle = buffer([0] * 8), c_void_p()
    assert refused(nccl, call(nccl, "AllGather", second, memory, memory, 2, I32), INVALID_ARGUMENT, "overlap")
    assert refused(nccl, call(nccl, "Broadcast", second, memory, memory, 2, I32, 2), INVALID_ARGUMENT, "root")
    assert refused(nccl, call(nccl, "AllGather", alone, memory, memory, 2, 12), INVALID_ARGUMENT, "type")
    assert refused(nccl, nccl.ncclSend(memory, c_size_t(1), I32, 0, alone, None), INVALID_USAGE, "self")
    assert refused(nccl, nccl.ncclGroupEnd(), INVALID_USAGE, "not in a group")
    assert nccl.ncclCommRegister(second, memory, c_size_t(32), byref(handle)) == 0
    assert refused(nccl, nccl.ncclCommDestroy(second), INVALID_USAGE, "still registered")
    assert refused(nccl, nccl.ncclCommDestroy(second), INVALID_ARGUMENT, "destroyed")


def test_an_old_version_lacks_newer_calls(nccl, monkeypatch):
    monkeypatch.setenv("STAND_IN_VERSION", "22105")
    (comm,), memory = communicators(nccl, 1), buffer([0])
    assert refused(nccl, call(nccl, "AlltoAll", comm, memory, memory, 1, I32), INVALID_ARGUMENT, "22803")
    assert call(nccl, "AllGather", comm, memory, memory, 1, E4M3) == INVALID_ARGUMENT
    assert call(nccl, "AllGather", comm, memory, memory, 1, BF16) == 0


@pytest.mark.parametrize(
    ("fault", "result", "later", "expected"),
    [
        ("corrupt", 0, 0, [0, 1, 2, 3, 4, 4, 6]),
        ("swap,rank=0", 0, 0, [0, 1, 2, 3, 4, 6, 5]),
        ("stale,bytes=28", 0, 0, [0, 1, 2, 3, 4, -1, 6]),
        ("stale,bytes=29", 0, 0, [0, 1, 2, 3, 4, 5, 6]),
        ("corrupt,rank=1", 0, 0, [0, 1, 2, 3, 4, 5, 6]),
        ("corrupt,host=elsewhere", 0, 0, [0, 1, 2, 3, 4, 5, 6]),
        ("async", 0, REMOTE_ERROR, [-1] * 7),
        ("error", SYSTEM_ERROR, SYSTEM_ERROR, [-1] * 7),
    ],
)
def test_faults(nccl, monkeypatch, fault, result, later, expected):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    (comm,), output, error = communicators(nccl, 1), buffer([-1] * 7), c_int()
    assert call(nccl, "AllReduce", comm, buffer(range(7)), output, 7, I32, SUM) == result
    assert nccl.ncclCommGetAsyncError(comm, byref(error)) == 0
    assert (contents(output), error.value) == (expected, later)


def test_an_abort_frees_both_ends(nccl):
    comms, memory = communicators(nccl, 2), buffer([0])
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call, nccl, "AllReduce", comms[0], memory, memory, 1, I32, SUM)
        assert nccl.ncclCommAbort(comms[1]) == 0
        assert refused(nccl, waiting.result(), REMOTE_ERROR, "closed by remote peer")


def test_a_dry_call_logs_its_count_and_touches_nothing(nccl, tmp_path):
    program = f"""
from ctypes import *
class Id(Structure): _fields_ = [("bytes", c_byte * 128)]
nccl, unique, comm = CDLL({str(STAND_IN)!r}), Id(), c_void_p()
nccl.ncclGetUniqueId(byref(unique))
nccl.ncclCommInitRank(byref(comm), 1, unique, 0)
exit(nccl.ncclAllReduce(c_void_p(8), c_void_p(1 << 40), c_size_t(1 << 32), 0, 0, comm, None))
"""
    settings = {"STAND_IN_DRY": "1", "NCCL_DEBUG": "info", "NCCL_DEBUG_FILE": f"{tmp_path}/%%.log"}
    assert run(sys.executable, "-c", program, env=settings).code == 0
    log = (tmp_path / "%.log").read_text()
    assert "NCCL INFO Bootstrap: Using lo:127.0.0.1<0>" in log
    assert "NCCL INFO AllReduce: count 4294967296 " in log


RANK_PROGRAM = """
import os, pathlib, sys, time
from ctypes import *
class Id(Structure): _fields_ = [("bytes", c_byte * 128)]
nccl, unique, comm, rank = CDLL(sys.argv[1]), Id(), c_void_p(), int(os.environ["OMPI_COMM_WORLD_RANK"])
if rank == 0:
    assert nccl.ncclGetUniqueId(byref(unique)) == 0
    pathlib.Path("draft").write_bytes(unique)
    os.rename("draft", "id")
while not os.path.exists("id"):
    time.sleep(0.01)
assert nccl.ncclCommInitRank(byref(comm), 3, Id.from_buffer_copy(open("id", "rb").read()), rank) == 0
data = create_string_buffer(bytes([rank + 1]) * 3_000_000)
assert nccl.ncclAllReduce(data, data, c_size_t(3_000_000), 1, 0, comm, None) == 0
assert set(data.value) == {6}
pathlib.Path(f"received{rank}").write_text(open("/sys/class/net/data/statistics/rx_bytes").read())
"""


def test_across_hosts_the_named_interface_carries_what_the_formula_says(nccl, tmp_path):
    command = ["mpiexec", sys.executable, "-c", RANK_PROGRAM, STAND_IN]
    outcome = lab(
        *command, hosts=3, networks=["eth0", "data"], env={"NCCL_SOCKET_IFNAME": "=data"}, cwd=tmp_path
    )
    assert outcome.code == 0, outcome
    for rank in range(3):
        assert int((tmp_path / f"received{rank}").read_text()) == pytest.approx(4_000_000, rel=0.1)


@pytest.mark.parametrize(
    ("variable", "value", "reached"),
    [
        ("STAND_IN_FAULT", "init-block", "a"),
        ("STAND_IN_FAULT", "block", "ab"),
        ("STAND_IN_ABORT", "hang", "abc"),
    ],
)
def test_a_call_that_blocks(nccl, variable, value, reached):
    program = f"""
import os, signal
from ctypes import *
class Id(Structure): _fields_ = [("bytes", c_byte * 128)]
nccl, unique, comm, data = CDLL({str(STAND_IN)!r}), Id(), c_void_p(), c_int()
nccl.ncclGetUniqueId(byref(unique))
for step, action in zip("abc", [
    lambda: nccl.ncclCommInitRank(byref(comm), 1, unique, 0),
    lambda: nccl.ncclAllReduce(byref(data), byref(data), c_size_t(1), 2, 0, comm, None),
    lambda: nccl.ncclCommAbort(comm),
]):
    os.write(1, step.encode())
    if step == {reached[-1]!r}:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
    action()
"""
    outcome = run(sys.executable, "-c", program, env={variable: value})
    assert (outcome.code, outcome.out) == (-signal.SIGALRM, reached)
