"""The CPU image and `matrix`, with a real container engine: this machine's, or else one in the guest."""

import json
import shutil

import pytest
from guest.image import image_tree
from guest.machine import in_guest
from lab import lab
from support import NCCLBENCH, ROOT, load_report, run

pytestmark = pytest.mark.slow

BRIEF = "-b 64K -e 64K -n 2 --no-probe"
ENGINE_PACKAGES = {
    "docker": ["docker.io", "docker-compose"],
    "podman": ["podman", "crun", "netavark", "iptables"],
}

# Importing the whole image would take minutes under emulation, so its /usr is mounted instead.
PREPARE_GUEST = """
mkdir /run/bin; ln -s /usr/sbin/iptables-nft /run/bin/iptables; PATH=$PATH:/run/bin
modprobe dummy; ip link add eth0 up type dummy; ip address add 192.0.2.1/24 dev eth0
if [ $engine = docker ]; then
  containerd >containerd.log 2>&1 &
  until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
  dockerd --containerd /run/containerd/containerd.sock >dockerd.log 2>&1 &
  until docker version >/dev/null 2>&1; do sleep 1; done
else
  mkdir /etc/containers
  echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json
  printf '[engine]\\ncgroup_manager = "cgroupfs"\\nevents_logger = "file"\\n' >/etc/containers/containers.conf
fi
$engine import --change 'ENTRYPOINT ["ncclbench-entry"]' \\
  --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' without-usr.tar $image
"""

SCENARIO = f"""
{NCCLBENCH} matrix plan.toml --repeats 1 --out out -- {BRIEF}; echo $? >code
$engine ps --all --quiet --filter label=ncclbench.matrix >left-at-the-end

{NCCLBENCH} matrix plan.toml --out stopped -- {BRIEF} -N 0 &
until grep -qs all_reduce stopped/logs/*; do kill -0 $! || break; sleep 1; done
$engine ps --quiet --filter label=ncclbench.matrix >running
kill -INT $!; wait $!; echo $? >code-after-ctrl-c
$engine ps --all --quiet --filter label=ncclbench.matrix >left-after-ctrl-c
"""


def has_local(engine):
    return engine == "docker" and shutil.which("docker") and run("docker", "info").code == 0


def with_engine(engine, directory, script):
    """Runs a script in which $engine works and has the image as $image."""
    script_head = f"engine={engine} image=localhost/ncclbench:test\n"
    if has_local(engine):
        build = f"docker build -q -f {ROOT}/docker/Dockerfile --target cpu -t $image {ROOT} || exit\n"
        return run("bash", "-c", script_head + build + script, cwd=directory, timeout=3600)
    tree = image_tree()
    run(
        "tar",
        "-cf",
        directory / "without-usr.tar",
        "-C",
        tree,
        "--exclude=./usr/*",
        "--exclude=./var/*/*",
        ".",
    )
    return in_guest(script_head + PREPARE_GUEST + script, directory, ENGINE_PACKAGES[engine], timeout=3600)


def mounts(engine):
    return [] if has_local(engine) else [f"{image_tree()}/usr:/usr:ro"]


@pytest.mark.parametrize("engine", ENGINE_PACKAGES)
def test_a_plan_compares_host_networking_with_a_bridge(tmp_path, engine):
    arguments = json.dumps(["--pull=never", *(f"--volume={mount}" for mount in mounts(engine))])
    plan = (ROOT / "docker/plans/host-or-bridge.toml").read_text()
    own = f'"localhost/ncclbench:test"\nengine = "{engine}"\ncontainer_args = {arguments}'
    missing = '[[configuration]]\nname = "missing"\nimage = "localhost/ncclbench:absent"\n'
    (tmp_path / "plan.toml").write_text(plan.replace('"ncclbench:cpu"', own) + missing)
    outcome = with_engine(engine, tmp_path, SCENARIO)
    print(outcome)

    for network in ("host", "bridge"):
        report = load_report(tmp_path / f"out/reports/{network}/1.json")
        assert report["status"] == "ok" and report["rank_count"] == 2
        assert {(host["container"]["runtime"], host["container"]["network"]) for host in report["hosts"]} == {
            (engine, network)
        }
        assert all(rank["traffic"][0]["sent_bytes"] > 65536 for rank in report["ranks"])
    findings = json.loads((tmp_path / "out/comparison.json").read_text())["findings"]
    assert [own["summary"] for own in findings if own["severity"] == "error"] == [
        "missing: the image is missing on localhost"
    ]

    def words(name):
        return (tmp_path / name).read_text().split()

    assert (words("code"), words("left-at-the-end")) == (["1"], [])
    assert (len(words("running")), words("code-after-ctrl-c"), words("left-after-ctrl-c")) == (2, ["3"], [])


def test_the_compose_file_runs_on_both_networks(tmp_path):
    services = {name: {"volumes": mounts("docker")} for name in ("bridge1", "bridge2", "host1", "host2")}
    (tmp_path / "mounts.json").write_text(json.dumps({"services": services}))
    script = f"""
        export NCCLBENCH_IMAGE=$image NCCLBENCH_FLAGS='{BRIEF}'
        docker compose version >/dev/null 2>&1 && compose='docker compose' || compose=docker-compose
        for network in bridge host; do
          set -- $compose -f {ROOT}/docker/compose.yaml -f mounts.json --profile $network
          "$@" up --no-build --exit-code-from ${{network}}1 >$network.log 2>&1; echo $? >>codes
          "$@" down --volumes
        done"""
    outcome = with_engine("docker", tmp_path, script)
    logs = [(tmp_path / f"{network}.log").read_text() for network in ("bridge", "host")]
    assert (tmp_path / "codes").read_text().split() == ["0", "0"], (outcome, logs)
    assert all("2 ranks" in log and "bus bandwidth" in log for log in logs), logs


def test_the_image_has_no_key_and_runs_two_ranks_over_its_own_sshd(tmp_path):
    tree = image_tree()
    assert not run("grep", "-rl", "BEGIN OPENSSH PRIVATE KEY", tree / "etc", tree / "root").out
    assert (tree / "usr/local/bin/all_reduce_perf").is_symlink()
    assert list(tree.glob("usr/lib/*/libibverbs/libmlx5*"))
    (tmp_path / "cards").mkdir()
    (tmp_path / "contain").write_text(f"""
        for place in dev proc sys; do mount --rbind /$place {tree}/$place; done
        mount -t tmpfs run {tree}/run; mount -t tmpfs tmp {tree}/tmp; mount --bind cards {tree}/mnt
        touch {tree}/etc/hosts; mount --bind /etc/hosts {tree}/etc/hosts
        mount --bind /dev/null {tree}/etc/resolv.conf
        exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin NCCL_MARK=$(hostname) \\
          chroot {tree} ncclbench-entry worker --meet /mnt 2 "$@" """)
    launch = f"mpiexec --allow-run-as-root --bind-to none -H n1,n2 ncclbench {BRIEF} --json /mnt/run.json"
    trusting = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    stranger = f"ssh -F none {trusting} -o BatchMode=yes -p 2223 10.0.1.2 true"
    script = f"{ROOT}/scripts/lab on n2 sh contain & sh contain -- sh -c '{launch}; {stranger}'"
    outcome = lab("sh", "-c", script, cwd=tmp_path, timeout=300)

    assert "Permission denied (publickey)" in outcome.err, outcome
    report = load_report(tmp_path / "cards/run.json")
    assert report["status"] == "ok", outcome
    assert [process["settings"]["NCCL_MARK"] for process in report["processes"]] == ["n1", "n2"]
