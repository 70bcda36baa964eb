"""Every collective gives the right values, sizes and bandwidths, on MPI and on the NCCL stand-in."""

import pytest
from jobs import ON_MPI, ON_STAND_IN, assert_verified, local_job

ELEMENT_BYTES = {
    "int8": 1, "uint8": 1, "int32": 4, "uint32": 4, "int64": 8, "uint64": 8,
    "half": 2, "float": 4, "double": 8, "bfloat16": 2, "f8e4m3": 1, "f8e5m2": 1,
}  # fmt: skip
OPS = {"sum", "prod", "max", "min", "avg", "mulsum"}
REDUCING = {"all_reduce", "reduce", "reduce_scatter"}
WHOLE_BUFFER = {"all_reduce", "broadcast", "reduce", "sendrecv"}
COLLECTIVES = WHOLE_BUFFER | {"all_gather", "gather", "reduce_scatter", "scatter", "alltoall", "hypercube"}
QUICKLY = ("-n", 1, "-w", 0)

backends = pytest.mark.parametrize("backend", [ON_MPI, ON_STAND_IN], ids=["mpi", "stand-in"])


def expected_shape(collective, requested, element, ranks):
    """Count and size, by nccl-tests' rules."""
    if collective in WHOLE_BUFFER:
        return requested // element, requested // element * element
    block_bytes = requested // element // ranks * element // 16 * 16
    return block_bytes // element, block_bytes * ranks


def expected_bandwidths(row, ranks):
    others = (ranks - 1) / ranks
    algorithm = row["bytes"] / row["time_us"] / 1e3 * (others if row["collective"] == "hypercube" else 1)
    factor = {"all_reduce": 2 * others, "broadcast": 1, "reduce": 1, "sendrecv": 1, "hypercube": 1}
    return pytest.approx((algorithm, algorithm * factor.get(row["collective"], others)), rel=1e-3)


@backends
@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 7])
def test_sizes_counts_and_bandwidths(backend, ranks):
    sizes = [12 * 10**power for power in range(5)]
    job = local_job(ranks, *backend, "--collective", "all", "-b", 12, "-e", sizes[-1], "-f", 10, *QUICKLY)
    measured = assert_verified(job)

    cube = ranks & (ranks - 1) == 0
    assert {row["collective"] for row in measured} == COLLECTIVES - (set() if cube else {"hypercube"})
    assert all("power of two" in row["skipped"] for row in job.rows if row["skipped"])
    for collective in COLLECTIVES:
        for in_place in (False, True):
            rows = [row for row in job.rows if (row["collective"], row["in_place"]) == (collective, in_place)]
            shapes = [expected_shape(collective, size, 4, ranks) for size in sizes]
            assert [(row["count"], row["bytes"]) for row in rows] == shapes
    for row in measured:
        assert (row["algbw_GBps"], row["busbw_GBps"]) == expected_bandwidths(row, ranks)
        assert len(row["rank_times_us"]) == ranks


@backends
@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 7])
def test_every_type_and_operation(backend, ranks):
    job = local_job(
        ranks, *backend, "--collective", "all", "-d", "all", "-o", "all", "-b", 5000, "-e", 5000, *QUICKLY
    )
    measured = assert_verified(job)

    for row in job.rows:
        element = ELEMENT_BYTES[row["datatype"]]
        assert (row["count"], row["bytes"]) == expected_shape(row["collective"], 5000, element, ranks)
    reductions = {(row["collective"], row["datatype"], row["op"]) for row in measured if row["op"]}
    offered = OPS if backend is ON_STAND_IN else OPS - {"avg", "mulsum"}
    types = ELEMENT_BYTES if backend is ON_STAND_IN else ["int8", "int32", "uint64", "float", "double"]
    due = {(name, kind, op) for name in REDUCING for kind in types for op in offered}
    scaled_fp8 = {case for case in due if case[1].startswith("f8") and case[2] in ("avg", "mulsum")}
    assert reductions >= due - (scaled_fp8 if ranks == 1 else set())
    assert {row["datatype"] for row in measured if row["collective"] == "broadcast"} == set(ELEMENT_BYTES)


@backends
def test_every_root(backend):
    rooted = "broadcast,reduce,gather,scatter"
    measured = assert_verified(
        local_job(3, *backend, "--collective", rooted, "-r", "all", "-b", "1K", "-e", "1K")
    )
    assert {(row["collective"], row["root"]) for row in measured} == {
        (name, root) for name in rooted.split(",") for root in range(3)
    }


@pytest.mark.parametrize(
    "flags",
    ["-g 2", "-t 2", "-t 2 -g 2 -p 1", "-R 1", "-R 2", "-z 1", "-z 2", "-z 3", "-I 1 -K 1", "-u 3"],
)
def test_ways_to_drive_nccl(flags):
    job = local_job(
        2, *ON_STAND_IN, "--collective", "all", "-b", 64, "-e", "64K", "-f", 32, "-n", 3, *flags.split()
    )
    assert {row["collective"] for row in assert_verified(job)} == COLLECTIVES
    assert len(job.report["ranks"]) == 2 * 2 ** (flags.count("-g") + flags.count("-t"))


def test_aggregated_calls():
    job = local_job(2, *ON_STAND_IN, "-b", 64, "-e", "64K", "-f", 32, "-n", 4, "-m", 3)
    assert {row["calls"] for row in assert_verified(job)} == {12}


def test_an_old_nccl_skips_what_it_lacks_and_builds_the_rest_from_sends():
    job = local_job(
        2, *ON_STAND_IN, "--collective", "all", "-d", "float,f8e4m3", "-b", "1K", "-e", "1K", *QUICKLY,
        env={"STAND_IN_VERSION": "21806"},
    )  # fmt: skip
    measured = assert_verified(job)
    assert {row["collective"] for row in measured if row["datatype"] == "float"} == COLLECTIVES
    assert all("2.24" in row["skipped"] for row in job.rows if row["op"] and row["datatype"] == "f8e4m3")


@pytest.mark.parametrize("fault", ["corrupt", "swap", "stale"])
@pytest.mark.parametrize("collective", ["all_reduce", "all_gather"])
def test_one_wrong_element_on_one_rank_fails_the_run(fault, collective):
    job = local_job(
        3, *ON_STAND_IN, "--collective", collective, "-b", "4K", "-e", "16K", *QUICKLY,
        env={"STAND_IN_FAULT": f"{fault},rank=1,bytes=2000"},
    )  # fmt: skip
    assert (job.code, job.report["status"]) == (1, "failed"), job
    assert (job.first["id"], job.first["ranks"]) == ("run.wrong-values", [1])
    assert job.rows[-1]["wrong_ranks"] == [
        {"rank": 1, "count": 2 if fault == "swap" else 1, "first_index": 5}
    ]


def test_unchecked_rows_do_not_claim_to_be_right():
    job = local_job(2, *ON_STAND_IN, "-c", 0, "-e", "1K", *QUICKLY, env={"STAND_IN_FAULT": "corrupt"})
    assert (job.code, {row["wrong"] for row in job.rows}) == (0, {None})


@pytest.mark.slow
def test_a_count_past_two_to_the_31_reaches_nccl_whole_and_is_skipped_on_mpi():
    count = 2**31 + 64
    flags = ("-d", "int8", "-b", count, "-e", count, *QUICKLY)
    nccl = local_job(1, *ON_STAND_IN, *flags, timeout=600)
    assert [row["count"] for row in assert_verified(nccl)] == [count, count]
    mpi = local_job(1, *ON_MPI, *flags, timeout=600)
    assert all("2^31" in row["skipped"] for row in mpi.rows), mpi
