"""Ten minutes of libFuzzer on each family of parsers, under AddressSanitizer and UBSan."""

import gzip
import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import dumps
import fabrics
import pytest
import samples
import traces
from logs import DIRECTORY, cases_in
from support import ROOT, run

SECONDS = int(os.environ.get("NCCLBENCH_FUZZ_SECONDS", 600))

TABLES = [
    samples.NCCL_TESTS_LOG * 2,
    "".join(f"[1,0]<stdout>:{line}" for line in samples.NCCL_TESTS_LOG.splitlines(keepends=True)),
    samples.BANNER + "oak:70:70 [0] NCCL INFO Using network IB\noak: Test NCCL failure common.cu:1 'error'\n",
    "2026-01-31T12:00:00Z 0: \x1b[1m" + samples.HEADER + samples.ROWS,
    "[0] MPI startup(): 0 30264 oak {0}\n" + samples.OSU_LOG + '{"taskmap":{"map":[[0,2,4,1]]}}\n',
    samples.OSU_LOG.encode("utf-16"),
    gzip.compress(samples.OSU_LOG.encode()),
    samples.IMB_LOG,
]

# In the order of the parsers in settings.cpp.
SETTINGS = [
    "a slots=8 port=22 # first\r\nuser@b:4\n[fd00::1]:2,c 3\n",
    (ROOT / "tests/fixtures/plan-v1.toml").read_text(),
    '{"command": "\\"run\\"", "maxbytes": "1G", "no_probe": "True", "ranks_per_host": 8}',
    '{"current_host": "algo-1", "hosts": ["algo-1", "algo-2"], "network_interface_name": "eth0"}',
    "0 1024\n4096 16\n",
    "NCCL_ALGO=ring;allreduce:^tree\nbtl_tcp_if_include = ^=mlx5_0:1,ib\n",
    "login,n[001-012,600],r[1-2]n[3-4]",
    'python3 train.py --hf_token x {"api_key":"y"} https://user:z@host/?sig=w',
    "1.5GiB",
    "30m",
    "MOD 4",
]


def log_seeds():
    logs = [case.text for case in cases_in(DIRECTORY / "samples")]
    ras_replies = [file.read_text() for file in sorted(ROOT.glob("tests/fixtures/real-nccl/*.ncclras.*"))]
    stacks = [dumps.py_spy_text(7, dumps.IN_LOADER), json.dumps(dumps.py_spy_json(7, dumps.IN_ALL_REDUCE))]
    return TABLES + logs + ras_replies + stacks


def result_seeds():
    reports = [samples.report(scale, sizes=[8, 16]) for scale in (1, 1.1, 2)]
    return [*TABLES, samples.NCCL_TESTS_JSON, reports]


def trace_seeds():
    return [
        traces.pytorch_trace([{"collective": "allreduce", "elements": 8}]),
        traces.horovod_timeline([10, 20], 2),
        "fc.weight 8M\n32\n",
    ]


def dump_seeds():
    job = dumps.MadeUpJob(tensor=2, data=2, stages=2, steps=2).stop_on_host(3, 7)
    made_up = [pickle.dumps(job.dump(rank), protocol) for rank, protocol in ((0, 2), (1, 4), (7, 5))]
    real = [file.read_bytes() for file in sorted(ROOT.glob("tests/fixtures/gloo-dumps/*"))]
    return [*made_up, *real, json.dumps(job.dump(2))]


# Each family's seeds, and its longest input.
FAMILIES = {
    "logs": (log_seeds, 4096),
    "results": (result_seeds, 4096),
    "traces": (trace_seeds, 4096),
    "dumps": (dump_seeds, 8192),
    "fabrics": (fabrics.FORMS.values, 4096),
    "settings": (lambda: [bytes([place]) + text.encode() for place, text in enumerate(SETTINGS)], 1024),
}


def fuzz(family, directory):
    seeds, longest = FAMILIES[family]
    for number, seed in enumerate(seeds()):
        samples.save(directory / "corpus" / str(number), seed)
    limits = f"-max_total_time={SECONDS}", "-timeout=20", f"-max_len={longest}"
    command = ROOT / "build-fuzz/fuzz-readers", *limits, "corpus"
    return run(*command, env={"FUZZ_PARSER": family}, cwd=directory, timeout=SECONDS + 300)


@pytest.mark.soak
@pytest.mark.alone
@pytest.mark.skipif(not shutil.which("clang++"), reason="libFuzzer needs clang")
def test_the_parsers_survive_fuzzing(tmp_path):
    """Each family has a core to itself."""
    cores = len(os.sched_getaffinity(0))
    for step in (["--preset", "fuzz"], ["--build", "build-fuzz", "--target", "fuzz-readers", f"-j{cores}"]):
        outcome = run("cmake", *step, cwd=ROOT, timeout=1800)
        assert outcome.code == 0, outcome
    with ThreadPoolExecutor(cores) as pool:
        outcomes = dict(zip(FAMILIES, pool.map(lambda own: fuzz(own, tmp_path / own), FAMILIES), strict=True))
    for family, outcome in outcomes.items():
        print(family, outcome.err[-6000:] if outcome.code else outcome.err.splitlines()[-1])
    failed = [family for family, outcome in outcomes.items() if outcome.code != 0]
    assert not failed, f"the inputs are kept in {tmp_path}"
