"""Builds the CPU image from the Dockerfile, without a registry and without a container engine."""

import functools
import os
import shutil
from pathlib import Path

import pytest
from guest.machine import CACHE, call
from support import ROOT

BASE, IMAGE = "localhost/ncclbench-base", "localhost/ncclbench:cpu"


def buildah(*arguments: object) -> str:
    return call("buildah", "--root", CACHE / "images", "--runroot", CACHE / "images-run", *arguments).strip()


def make_base() -> None:
    tree = CACHE / "base"
    if not (tree / "usr/bin/apt-get").exists() or (tree / "debootstrap").exists():
        call("/usr/sbin/debootstrap", "--variant=minbase", "bookworm", tree)
    container = buildah("from", "scratch")
    buildah("add", "--quiet", container, tree, "/")
    buildah("config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", container)
    buildah("commit", "--quiet", "--rm", container, BASE)


@functools.cache
def image_tree() -> Path:
    """The files of the image, as the checkout builds it now. Unoptimised, which saves minutes."""
    if os.geteuid() != 0 or not shutil.which("buildah"):
        pytest.skip("building the image needs root and buildah")
    CACHE.mkdir(parents=True, exist_ok=True)
    if BASE not in buildah("images"):
        make_base()
    tree = CACHE / "image"
    shutil.rmtree(tree, ignore_errors=True)
    flags = f"--layers --pull-never --isolation chroot --target cpu --tag {IMAGE} --output {tree}".split()
    arguments = ["--build-arg", f"CPU_BASE={BASE}", "--build-arg", "BUILD_TYPE=None"]
    print(buildah("build", *flags, *arguments, "--file", ROOT / "docker/Dockerfile", ROOT))
    return tree
