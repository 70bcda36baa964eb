"""What all commands have in common."""

import pytest
from samples import report, save
from support import NCCLBENCH, ROOT, run


def test_a_mistyped_command():
    outcome = run(NCCLBENCH, "compar", "a", "b")
    assert outcome.code == 2 and "no command 'compar'" in outcome.err and "compare" in outcome.err, outcome


@pytest.mark.parametrize("command", ["report run.json", "explain run.json", "replay --dry-run sizes"])
def test_a_result_that_cannot_be_written_is_an_error(command, tmp_path):
    save(tmp_path / "run.json", report())
    save(tmp_path / "sizes", "8M")
    outcome = run("sh", "-c", f'"$0" {command} >/dev/full', NCCLBENCH, cwd=tmp_path)
    assert outcome.code == 2 and "cannot write standard output" in outcome.err, outcome


def test_verbose_explains_on_standard_error_and_changes_no_output():
    sweep = (NCCLBENCH, "--backend", "mpi", "-e", 8, "-n", 2)
    verbose = run(*sweep, "--verbose")
    assert "the backend is mpi with host buffers" in verbose.err
    assert "-n asks for 2 iterations" in verbose.err
    assert "ncclbench: [" not in run(*sweep).err
    report = ROOT / "tests/fixtures/report-v1.json"
    converted = run(NCCLBENCH, "report", report, "--verbose")
    assert (converted.out, f"reading {report}" in converted.err) == (
        run(NCCLBENCH, "report", report).out,
        True,
    )
