"""Other people's real output gives the values that were taken from it independently."""

import gzip
import json
import re

import pytest
from samples import runs_in, save
from support import PUBLIC, alarms, needs_public_files, validate

pytestmark = needs_public_files


def before_each_line(prefix):
    return lambda text: re.sub(r"(?m)^(?=.)", prefix, text).encode()


SAVED_AS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "colour": lambda text: re.sub(r"(?m)^(.+)$", "\x1b[1;32m\\1\x1b[0m", text).encode(),
    "timestamp": before_each_line("2026-01-31T12:00:00.123456789Z "),
    "unknown prefix": before_each_line("1769860800 pod/launcher> "),
}


def facts_of(run):
    rows = [row for row in run["results"] if not row["in_place"]]
    largest = max(rows, key=lambda row: row["bytes"], default={})
    return {
        "collective": run["options"].get("collective"),
        "ranks": run["rank_count"],
        "hosts": len(run["hosts"]) or run["host_count"],
        "rows": len(rows),
        "largest_bytes": largest.get("bytes"),
        "time_us": largest.get("time_us"),
        "busbw_GBps": largest.get("busbw_GBps"),
        "wrong": sum(row["wrong"] or 0 for row in run["results"]),
    }


def check(run, expected, name):
    assert (run["status"] == "ok") == (not alarms(run)), name
    for key, value in facts_of(run).items():
        # Where the file does not name these, they may have been worked out.
        if key in expected and (expected[key] is not None or key not in ("collective", "ranks")):
            assert value == expected[key], (name, key)
    if "footer" in expected and "excerpt_slurm" not in name:
        assert (run["status"] == "ok") == expected["footer"], name
    elif "footer" not in expected:
        assert run["status"] == "ok", name


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_file_gives_the_expected_values(way, tmp_path):
    expected = json.loads((PUBLIC / "expected.json").read_text())
    names = [name for name in expected if name.startswith(("nccl-tests/", "osu/"))]
    if way != "plain":  # the pairs' logs are all of one make
        names = [name for name in names if "/pairs" not in name or "002_cnode2-00" in name]
    files = [
        save(tmp_path / str(i), SAVED_AS[way]((PUBLIC / name).read_text())) for i, name in enumerate(names)
    ]

    by_file = {}
    for run in runs_in(*files):
        by_file.setdefault(names[int(run["label"].split()[0])], []).append(run)
    assert len(by_file) == len(names) > 20
    for name, runs in by_file.items():
        for run, own in zip(runs, expected[name].get("per_run", [expected[name]]), strict=True):
            check(run, own, name)


@pytest.mark.parametrize(
    ("name", "collective", "ranks"),
    [
        ("superbench_allgather.log", "all_gather", 8),
        ("superbench_alltoall.log", "alltoall", 8),
        ("superbench_broadcast.log", "broadcast", 8),
        ("superbench_reduce.log", "reduce", 8),
        ("superbench_reducescatter.log", "reduce_scatter", 8),
        ("excerpt_slurm_label_aws_a.txt", "all_reduce", 16),
        ("pkb_nccl_output.txt", None, 2),  # unchecked at two ranks, it could be sendrecv as well
    ],
)
def test_what_a_file_does_not_name_is_worked_out(name, collective, ranks):
    [run] = runs_in(PUBLIC / "nccl-tests" / name)
    assert (validate(run)["results"][0]["collective"], run["rank_count"]) == (collective, ranks)


def test_a_failed_run_is_never_an_empty_success():
    [run] = runs_in(PUBLIC / "nccl-tests/h100_nccl_failure.log")
    assert validate(run)["status"] == "failed"
    assert run["findings"][0]["severity"] == "error"
