"""Runs a command in an emulated machine, for what needs a kernel of its own: RDMA and container engines.

The guest boots Debian's kernel. It sees this machine's /usr and the checkout read-only, and has no network.
"""

import hashlib
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pytest
from support import BUILD, ROOT, Outcome, run

CACHE = BUILD / "guest"
COPIED_FROM_ETC = ["alternatives", "ld.so.cache", "libibverbs.d", "openmpi", "protocols", "services"]


def call(*command: object, **options) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def unpacked(packages: Sequence[str]) -> Path:
    """A directory with the files of these Debian packages. Nothing is installed, so no service starts."""
    directory = CACHE / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    if directory.exists():
        return directory
    draft = directory.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    for name in ("bin", "sbin", "lib"):
        (draft / "usr" / name).mkdir(parents=True)
        (draft / name).symlink_to(f"usr/{name}")
    call("apt-get", "download", "-qq", "-o", "APT::Sandbox::User=root", *packages, cwd=draft)
    for package in draft.glob("*.deb"):
        call("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink', package, cwd=draft)
        package.unlink()
    return draft.rename(directory)


def not_installed(packages: Sequence[str]) -> list[str]:
    """Those of the packages and their dependencies that this machine lacks."""
    plan = call("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
    return sorted(line.split()[1] for line in plan.splitlines() if line.startswith("Inst "))


def kernel() -> tuple[Path, str]:
    """The directory with the kernel, its modules and busybox, and the kernel's release."""
    depends = run("apt-cache", "depends", "linux-image-amd64").out.split()
    if "Depends:" not in depends:
        pytest.skip("apt knows no linux-image-amd64: this needs Debian, after apt-get update")
    directory = unpacked([depends[depends.index("Depends:") + 1], "busybox-static"])
    (modules,) = (directory / "usr/lib/modules").iterdir()
    if not (modules / "modules.dep").exists():
        call("/sbin/depmod", "-b", directory, modules.name)
    return directory, modules.name


def write_initrd(tree: Path, boot: Path, release: str, files: dict[str, str]) -> Path:
    for name in ("modules", "etc"):
        (tree / name).mkdir(parents=True)
    shutil.copy(boot / "usr/bin/busybox", tree)
    shutil.copy(Path(__file__).with_name("init"), tree)
    wanted = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]
    listing = call("/sbin/modprobe", "-d", boot, "-S", release, "--show-depends", "-a", *wanted)
    in_order = dict.fromkeys(line.split()[1] for line in listing.splitlines() if line.startswith("insmod"))
    for place, module in enumerate(in_order):
        shutil.copy(module, tree / f"modules/{place:02}.ko")
    call(
        "cp", "-a", *(path for name in COPIED_FROM_ETC if (path := Path("/etc", name)).exists()), tree / "etc"
    )
    for name, text in files.items():
        (tree / name).write_text(text)
    call("sh", "-c", "find . | cpio --quiet -o -H newc >../initrd", cwd=tree)
    return tree.parent / "initrd"


def in_guest(
    script: str,
    directory: Path,
    packages: Sequence[str] = (),
    shared: Sequence[Path] = (),
    qemu_flags: Sequence[str] = (),
    timeout: int = 900,
) -> Outcome:
    """Runs a bash script as root, in `directory`, which is the one place where its files outlast it.

    `packages` are added to the guest's /usr. `shared` directories are seen read-only under their own paths.
    """
    if platform.machine() != "x86_64" or not shutil.which("qemu-system-x86_64"):
        pytest.skip("the guest needs an x86-64 machine with qemu")
    boot, release = kernel()
    layers = [boot / "usr", Path("/usr")]
    if missing := not_installed(packages):
        layers.insert(0, unpacked(missing) / "usr")
    # Each share: its directory here, its place in the guest, and the mount options.
    shares = [(path, f"/layers/{place}", "ro,cache=loose") for place, path in enumerate(layers)]
    shares += [(path, path, "ro,cache=loose") for path in (ROOT, BUILD, *shared)]
    shares.append((directory, directory, "cache=mmap"))

    own = directory / ".guest"
    shutil.rmtree(own, ignore_errors=True)
    files = {
        "shares": "".join(f"share{n} {options} {place}\n" for n, (_, place, options) in enumerate(shares)),
        "job": f"cd {shlex.quote(str(directory))}\n"
        "bash .guest/script >.guest/out 2>.guest/err; echo $? >.guest/code",
    }
    initrd = write_initrd(own / "tree", boot, release, files)
    (own / "script").write_text(script)

    flags = "-accel tcg -M q35 -cpu max -smp 2 -m 3G -nodefaults -display none -no-reboot".split()
    for n, (path, _, options) in enumerate(shares):
        access = ",readonly=on" if options.startswith("ro") else ""
        flags += ["-fsdev", f"local,id=share{n},path={path},security_model=none,multidevs=remap{access}"]
        flags += ["-device", f"virtio-9p-pci,fsdev=share{n},mount_tag=share{n},bus=pcie.0"]
    flags += [
        "-kernel",
        boot / f"boot/vmlinuz-{release}",
        "-initrd",
        initrd,
        "-serial",
        f"file:{own}/console",
    ]
    flags += ["-append", "console=ttyS0 quiet panic=-1 mitigations=off"]
    qemu = run("qemu-system-x86_64", *flags, *qemu_flags, timeout=timeout)

    def text_of(name: str) -> str:
        return (own / name).read_text(errors="replace") if (own / name).exists() else ""

    if not text_of("code"):
        pytest.fail(f"the guest ended without a result: {qemu}\n{text_of('console')}\n{text_of('err')}")
    return Outcome(int(text_of("code")), text_of("out"), text_of("err"))
