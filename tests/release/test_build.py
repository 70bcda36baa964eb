"""The build that the other tests use compiles whole targets at once, which hides a missing include."""

import pytest
from support import BUILD, ROOT, run


@pytest.mark.slow
def test_every_file_compiles_on_its_own():
    directory = BUILD / "without-unity"
    options = (
        "-DCMAKE_UNITY_BUILD=OFF",
        "-DCMAKE_BUILD_TYPE=None",
        "-DNCCLBENCH_WERROR=ON",
        "-DCMAKE_CUDA_ARCHITECTURES=90",
    )
    for step in (
        ("-S", ROOT, "-B", directory, "-G", "Ninja", *options),
        ("--build", directory, "--target", "ncclbench"),
    ):
        outcome = run("cmake", *step, timeout=3600)
        assert outcome.code == 0, outcome
    assert run(directory / "ncclbench", "--version").out.startswith("ncclbench ")
