"""A command that only reads files shows its verdict although it cannot write its own."""

import pytest
from lab import lab
from samples import launches
from support import BUILD, NCCLBENCH, ROOT, run

FAILED_JOB = ROOT / "tests/fixtures/real-nccl/net-ib-without-ib.log"


def test_explain_names_the_cause_before_it_fails_on_a_full_disk():
    outcome = run(NCCLBENCH, "explain", FAILED_JOB, "--json", "/dev/full")
    assert outcome.code == 2 and "error rdma.fallback-to-tcp" in outcome.out, outcome
    assert "cannot write /dev/full: No space left on device" in outcome.err


def test_a_verdict_that_does_not_reach_its_file_goes_to_standard_error(tmp_path):
    lost = run(NCCLBENCH, "explain", FAILED_JOB, "--format", "html", "-o", "/dev/full")
    assert (lost.code, lost.out) == (2, "") and "error rdma.fallback-to-tcp" in lost.err, lost
    assert "cannot write /dev/full: No space left on device" in lost.err
    assert run(NCCLBENCH, "explain", FAILED_JOB, "-o", tmp_path / "page.html").out == ""


def test_a_folder_that_does_not_answer_is_waited_for_aloud(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out.stuck").touch()
    script = """"$@" 2>err & until grep -qs "waiting for $STUCK_FOLDER/r.json" err; do sleep 0.1; done
        rm "$STUCK_FOLDER.stuck"; wait $!"""
    stuck = ("env", f"LD_PRELOAD={BUILD}/libstuck-folder.so")
    command = (*stuck, NCCLBENCH, "explain", FAILED_JOB, "--json", tmp_path / "out/r.json")
    outcome = run("sh", "-c", script, "sh", *command, env={"STUCK_FOLDER": f"{tmp_path}/out"}, cwd=tmp_path)
    assert outcome.code == 1 and (tmp_path / "out/r.json").exists(), outcome


@pytest.mark.parametrize(
    ("fault", "cure", "said"),
    [
        ("cat /dev/zero >history/filler 2>/dev/null || true", "rm history/filler", "No space left"),
        ("mount -o remount,ro history", "mount -o remount,rw history", "Read-only file system"),
    ],
    ids=["full", "read-only"],
)
def test_a_regression_is_shown_although_the_history_cannot_be_written(tmp_path, fault, cure, said):
    launches(tmp_path / "good", 3)
    launches(tmp_path / "slow", 3, 1.5)
    script = f"""mkdir history; mount -t tmpfs -o size=2m small history
        for night in 1 2 3; do "$0" compare --history history good >/dev/null; done
        {fault}
        "$0" compare --history history slow || echo "exit $?"
        {cure}; "$0" compare --history history good"""
    outcome = lab("sh", "-ec", script, NCCLBENCH, hosts=1, cwd=tmp_path)
    during, afterwards = outcome.out.split("exit 2")
    assert "perf.regression" in during and "night 4 is not in the history" in during, outcome
    assert (outcome.code, "night 4" in afterwards, said in outcome.err) == (0, True, True), outcome
