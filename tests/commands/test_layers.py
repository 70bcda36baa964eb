"""scripts/check-layers, which keeps the source's dependencies one-way."""

import sys

import pytest
from support import ROOT, run


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        ("harness/os/a.cpp", '#include "results/common/a.hpp"\nnamespace ncclbench::os {}', ""),
        (
            "harness/os/a.cpp",
            '#include "harness/backend/a.hpp"\nnamespace ncclbench::os {}',
            "may not include",
        ),
        (
            "bench/accept/a.cpp",
            '#include "bench/replay/a.hpp"\nnamespace ncclbench::accept {}',
            "may not include",
        ),
        ("harness/os/a.cpp", "namespace ncclbench {}", "not in the namespace ncclbench::os"),
        ("harness/new/a.cpp", "", "not in scripts/layers.txt"),
    ],
)
def test_a_file_is_checked_against_the_order(tmp_path, path, text, problem):
    for name, content in ((path, text), ("scripts/layers.txt", (ROOT / "scripts/layers.txt").read_text())):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    outcome = run(sys.executable, ROOT / "scripts/check-layers", tmp_path)
    assert (outcome.code, problem in outcome.err) == (1 if problem else 0, True), outcome
