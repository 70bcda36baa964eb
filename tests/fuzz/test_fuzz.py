"""Ten minutes of libFuzzer on the readers, under AddressSanitizer and UBSan."""

import gzip
import os
import shutil

import pytest
import samples
import traces
from logs import DIRECTORY, cases_in
from support import ROOT, run

SECONDS = int(os.environ.get("NCCLBENCH_FUZZ_SECONDS", 600))

SEEDS = [
    samples.NCCL_TESTS_LOG * 2,
    "".join(f"[1,0]<stdout>:{line}" for line in samples.NCCL_TESTS_LOG.splitlines(keepends=True)),
    samples.BANNER + "oak:70:70 [0] NCCL INFO Using network IB\noak: Test NCCL failure common.cu:1 'error'\n",
    "2026-01-31T12:00:00Z 0: \x1b[1m" + samples.HEADER + samples.ROWS,
    "[0] MPI startup(): 0 30264 oak {0}\n" + samples.OSU_LOG + '{"taskmap":{"map":[[0,2,4,1]]}}\n',
    samples.OSU_LOG.encode("utf-16"),
    gzip.compress(samples.OSU_LOG.encode()),
    samples.IMB_LOG,
    traces.pytorch_trace([{"collective": "allreduce", "elements": 8}]),
    traces.horovod_timeline([10, 20], 2),
    "fc.weight 8M\n32\n",
    samples.NCCL_TESTS_JSON,
    [samples.report(scale, sizes=[8, 16]) for scale in (1, 1.1, 2)],
]


@pytest.mark.soak
@pytest.mark.skipif(not shutil.which("clang++"), reason="libFuzzer needs clang")
def test_the_readers_survive_fuzzing(tmp_path):
    for step in (["--preset", "fuzz"], ["--build", "build-fuzz", "--target", "fuzz-readers", "-j2"]):
        outcome = run("cmake", *step, cwd=ROOT, timeout=1800)
        assert outcome.code == 0, outcome
    logs = [case.text for case in cases_in(DIRECTORY / "samples")]
    ras_replies = [file.read_text() for file in sorted(ROOT.glob("tests/fixtures/real-nccl/*.ncclras.*"))]
    for number, seed in enumerate(SEEDS + logs + ras_replies):
        samples.save(tmp_path / "corpus" / str(number), seed)
    limits = f"-max_total_time={SECONDS}", "-timeout=20", "-max_len=4096"
    outcome = run(ROOT / "build-fuzz/fuzz-readers", *limits, "corpus", cwd=tmp_path, timeout=SECONDS + 300)
    assert outcome.code == 0, f"the input is kept in {tmp_path}\n{outcome.err[-6000:]}"
    print(outcome.err.splitlines()[-1])
