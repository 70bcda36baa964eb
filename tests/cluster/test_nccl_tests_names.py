"""Under nccl-tests' names the program has that program's defaults, table, JSON and gate."""

import json
import re

import pytest
from jobs import ON_MPI, ON_STAND_IN, local_job, mpiexec
from support import BUILD, NCCLBENCH, run

ALL_REDUCE = BUILD / "all_reduce_perf"


def table_of(outcome):
    return [line.split() for line in outcome.out.splitlines() if line.strip() and not line.startswith("#")]


def test_defaults_and_the_lines_that_scripts_parse():
    job = local_job(2, *ON_MPI, program=ALL_REDUCE)
    [row] = table_of(job)
    assert row[:5] + row[8::4] == ["33554432", "8388608", "float", "sum", "-1", "0", "0"], job
    assert (job.report["timing"], job.rows[0]["calls"]) == ("pipelined", 20)
    assert "# Out of bounds values : 0 OK\n" in job.out
    average = float(re.search(r"^# Avg bus bandwidth    : (\S+) $", job.out, re.MULTILINE)[1])
    assert average == pytest.approx((float(row[7]) + float(row[11])) / 2, abs=0.01)


def test_sizes_step_by_a_mebibyte():
    outcome = mpiexec(2, BUILD / "all_gather_perf_mpi", *ON_STAND_IN, "-b", 8, "-e", "3M", "-n", 1)
    assert [row[:2] for row in table_of(outcome)] == [
        ["0", "0"],
        ["1048576", "131072"],
        ["2097152", "262144"],
    ]


def test_alltoall_in_place_is_not_checked():
    [row] = table_of(mpiexec(2, BUILD / "alltoall_perf", *ON_STAND_IN, "-b", "1K", "-e", "1K"))
    assert (row[3], row[8], row[12]) == ("none", "0", "N/A")


def test_wrong_values_fail_the_closing_line_and_the_finding_goes_to_standard_error():
    outcome = mpiexec(
        2, ALL_REDUCE, *ON_STAND_IN, "-b", "1K", "-e", "1K", env={"STAND_IN_FAULT": "corrupt,rank=1"}
    )
    assert outcome.code == 1
    assert re.search(r"^# Out of bounds values : [1-9]\d* FAILED$", outcome.out, re.MULTILINE)
    assert "run.wrong-values" in outcome.err
    assert "run.wrong-values" not in outcome.out


@pytest.mark.parametrize(("floor", "code", "word"), [("0.000001", 0, "OK"), ("100000", 1, "FAILED")])
def test_the_bandwidth_gate(floor, code, word):
    outcome = mpiexec(2, ALL_REDUCE, *ON_MPI, "-b", "1M", "-e", "1M", env={"NCCL_TESTS_MIN_BW": floor})
    assert outcome.code == code, outcome
    assert re.search(rf"^# Avg bus bandwidth    : \S+ {word}$", outcome.out, re.MULTILINE)


@pytest.mark.parametrize("flags", [(), ("-C", 1), ("-S", 1), ("-I", 1)])
def test_the_table_and_the_json_read_back_as_the_report(tmp_path, flags):
    document, log = tmp_path / "out.json", tmp_path / "out.log"
    job = local_job(
        2, *ON_STAND_IN, "-b", "1K", "-e", "4K", "-f", 2, "-J", document, *flags, program=ALL_REDUCE
    )
    log.write_text(job.out)
    for source in (log, document):
        read = json.loads(run(NCCLBENCH, "report", source, "--format", "json").out)
        assert (read["status"], read["rank_count"]) == ("ok", 2)
        for theirs, ours in zip(read["results"], job.rows, strict=True):
            assert (theirs["collective"], theirs["bytes"], theirs["wrong"]) == (
                "all_reduce",
                ours["bytes"],
                0,
            )
            assert theirs["busbw_GBps"] == pytest.approx(ours["busbw_GBps"], abs=0.006)


def test_their_json_never_replaces_a_file(tmp_path):
    (tmp_path / "out.json").write_text("older")
    assert run(ALL_REDUCE, *ON_MPI, "-b", 8, "-e", 8, "-J", tmp_path / "out.json").code == 0
    assert (tmp_path / "out.json").read_text() == "older"
    assert len(json.loads((tmp_path / "out.json.0").read_text())["results"]) == 1
