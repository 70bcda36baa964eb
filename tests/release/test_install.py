"""Installed outside the checkout, from the packages or from a clone, the program runs."""

import re
import shutil

import pytest
from jobs import mpiexec
from support import BUILD, ROOT, run

pytestmark = pytest.mark.slow

SHIPPED = [
    "share/man/man1/ncclbench.1",
    "share/bash-completion/completions/ncclbench",
    "share/ncclbench/schema/report.schema.json",
]


def must(*command, **options):
    outcome = run(*command, timeout=3000, **options)
    assert outcome.code == 0, outcome
    return outcome.out


def check_installation(prefix):
    assert [name for name in SHIPPED if not (prefix / name).exists()] == []
    outcome = mpiexec(2, prefix / "bin/ncclbench", "--backend", "mpi", "-e", "1K", cwd="/")
    assert outcome.code == 0 and "2 ranks on 1 host" in outcome.out, outcome
    outcome = mpiexec(2, prefix / "bin/all_gather_perf", "--backend", "mpi", "-b", "1K", "-e", "1K", cwd="/")
    assert outcome.code == 0 and "# Out of bounds values : 0 OK" in outcome.out, outcome


def test_the_packages(tmp_path):
    must("cpack", "-B", tmp_path, cwd=BUILD)
    (deb,), (tarball,) = tmp_path.glob("*.deb"), tmp_path.glob("*.tar.gz")
    assert re.search(r"libc6 \(>= 2\.\d+\)", must("dpkg-deb", "--field", deb, "Depends"))
    must("dpkg-deb", "--extract", deb, tmp_path / "deb")
    check_installation(tmp_path / "deb/usr")
    must("tar", "-xzf", tarball, "-C", tmp_path)
    check_installation(tmp_path / tarball.name.removesuffix(".tar.gz"))


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clone")
    must("git", "clone", "--quiet", ROOT.as_uri(), directory)
    return directory


def install(clone, prefix, *options):
    quickly = "-DCMAKE_BUILD_TYPE=None", "-DNCCLBENCH_CUDA=OFF"
    must("cmake", "-B", "build", "-UMPI*", *quickly, *options, cwd=clone)
    must("cmake", "--build", "build", "--parallel", 2, "--target", "ncclbench", cwd=clone)
    must("cmake", "--install", "build", "--prefix", prefix, cwd=clone)


def test_a_clone(clone, tmp_path):
    install(clone, tmp_path)
    check_installation(tmp_path)


@pytest.mark.skipif(not shutil.which("mpicxx.mpich"), reason="MPICH is not installed")
def test_under_mpich(clone, tmp_path):
    install(clone, tmp_path, "-DMPI_EXECUTABLE_SUFFIX=.mpich")
    sweep = "--backend", "mpi", "--collective", "all", "-b", "1K", "-e", "1M", "-f", 1024
    out = must("mpiexec.mpich", "-np", 2, tmp_path / "bin/ncclbench", *sweep, env={"UCX_TLS": "self,sm"})
    assert "MPICH" in out and "2 ranks on 1 host" in out and "status     ok" in out
