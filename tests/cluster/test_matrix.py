"""`matrix` under real mpiexec. Containers are in tests/guest."""

import json
import re
import signal
import subprocess
import uuid

import pytest
from lab import lab
from support import NCCLBENCH, STAND_IN, environment, load_report, run, validate

HOSTFILE = "/run/lab/hostfile"
BRIEF = 'hosts = "localhost:2"\nrepeats = 2\nargs = "-b 1K -e 1K -n 2"\n'


def comparison_in(directory):
    comparison = validate(json.loads((directory / "comparison.json").read_text()), "comparison")
    return comparison, {own["label"]: own for own in comparison["configurations"]}


def errors(comparison):
    return [
        (own["summary"].split(":")[0], own["id"])
        for own in comparison["findings"]
        if own["severity"] == "error"
    ]


def launches(outcome):
    return [" ".join(line.split()[1:5:3]) for line in outcome.out.splitlines() if line.startswith("launch ")]


@pytest.mark.alone
@pytest.mark.soak
def test_auto_ranks_a_slow_a_fast_and_a_dead_network(tmp_path):
    flags = ("--", "-b", "256K", "-e", "256K", "-n", 3, "-T", 4)
    outcome = lab(
        *(NCCLBENCH, "matrix", "--auto", "--hostfile", HOSTFILE, "--out", tmp_path, "--repeats", 1, *flags),
        networks=["slow:rate=20mbit", "fast:rate=400mbit", "dead"],
        faults=["black-hole"],
        sshd=2223,
        env={"NCCL_DEBUG": "WARN"},
        timeout=240,
    )
    comparison, by_label = comparison_in(tmp_path)
    findings = [(own["summary"].split(":")[0], own["id"], own["severity"]) for own in comparison["findings"]]
    assert ("dead", "net.unreachable", "info") in findings and by_label["dead"]["status"] != "ok", outcome
    assert {label for label, _ in errors(comparison)} <= {"default"}
    assert by_label["fast"]["sustained_busbw_GBps"] > by_label["slow"]["sustained_busbw_GBps"]
    assert comparison["best"].startswith("fast") and comparison["recommendation"]["label"].startswith("fast")
    assert "--mca btl_tcp_if_include fast " in comparison["recommendation"]["launch_line"]
    assert (tmp_path / "nccl.conf").read_text().splitlines()[1:] == [
        "NCCL_DEBUG=WARN",
        "NCCL_SOCKET_IFNAME==fast",
    ]


def test_auto_tries_nccls_settings_and_keeps_the_callers(tmp_path):
    flags = ("--", "--nccl-lib", STAND_IN, "--buffers", "host", "-b", "1K", "-e", "1K", "-n", 2, "--no-probe")
    outcome = lab(
        *(NCCLBENCH, "matrix", "--auto", "-H", "n1,n2", "--out", tmp_path, "--repeats", 1, *flags),
        env={"NCCL_PROTO": "Simple", "NCCL_SOCKET_IFNAME": "eth"},
        timeout=240,
    )
    assert outcome.code == 0, outcome
    seen = {
        directory.name.partition("+")[2]: load_report(directory / "1.json")["processes"][1]["settings"]
        for directory in (tmp_path / "reports").iterdir()
    }
    assert sorted(seen) == ["", "ll", "ring", "sockets-2x8", "sockets-8x2", "tree"]
    assert (seen["tree"]["NCCL_PROTO"], seen["ll"]["NCCL_PROTO"]) == ("Simple", "LL")
    assert seen["tree"]["NCCL_ALGO"].endswith("Tree")


def test_failures_are_recorded_the_rest_go_on_and_a_rerun_resumes(tmp_path):
    label = "<b>$(touch x) ../é"
    sound = f'[[configuration]]\nname = "plain"\n[[configuration]]\nname = "{label}"\n'
    sound += 'env = { NCCL_X = "`touch x`; y" }\n'
    broken = '[[configuration]]\nname = "absent"\nprogram = "/absent"\n'
    (tmp_path / "plan.toml").write_text(BRIEF + broken + sound)
    first = run(NCCLBENCH, "matrix", "plan.toml", "--out", "out", cwd=tmp_path)
    comparison, by_label = comparison_in(tmp_path / "out")
    assert first.code == 1 and errors(comparison) == [("absent", "launch.executable-missing")], first
    assert launches(first) == ["1 absent", "1 plain", "1 <b>$(touch", "2 plain", "2 <b>$(touch"]
    assert by_label["plain"]["verdict"] == "baseline" and by_label[label]["launches"] == 2
    assert {"key": "NCCL_X", "values": [None, None, "`touch x`; y"]} in comparison["differences"]
    assert [own["key"] for own in comparison["differences"] if own["key"].startswith(("NCCL", "OMPI"))] == [
        "NCCL_X"
    ]
    assert "scp" not in first.out
    assert "<b>$" not in (tmp_path / "out/comparison.html").read_text() and not (tmp_path / "x").exists()
    assert "all_reduce" in (tmp_path / "out/logs/plain.2.log").read_text()

    kept = (tmp_path / "out/reports/plain/1.json").read_bytes()
    (tmp_path / "plan.toml").write_text(BRIEF + sound.replace("; y", "; z"))
    second = run(NCCLBENCH, "matrix", "plan.toml", "--out", "out", cwd=tmp_path)
    assert second.code == 0 and second.out.count("kept from an earlier run") == 2, second
    assert (tmp_path / "out/reports/plain/1.json").read_bytes() == kept
    assert len(list((tmp_path / "out/earlier").glob("*.json"))) == 2


def test_a_launch_that_hangs_in_silence_gets_its_cause(tmp_path):
    (tmp_path / "plan.toml").write_text('time_limit_s = 2\n[[configuration]]\nname = "a"\n')
    outcome = lab(
        *(NCCLBENCH, "matrix", "plan.toml", "--hostfile", HOSTFILE, "--out", "out"),
        faults=["no-way-back"],
        sshd=2223,
        cwd=tmp_path,
    )
    (finding,) = comparison_in(tmp_path / "out")[0]["findings"]
    assert (outcome.code, finding["id"], finding["hosts"]) == (1, "launch.daemon", ["n2"]), outcome


@pytest.mark.repeated(10)
def test_ctrl_c_ends_the_ranks_and_keeps_what_was_measured(tmp_path):
    label = uuid.uuid4().hex  # pgrep also sees the repeats that other workers run
    endless = f'[[configuration]]\nname = "done"\n[[configuration]]\nname = "{label}"\nargs = "-N 0"\n'
    (tmp_path / "plan.toml").write_text(BRIEF + endless)
    command = [NCCLBENCH, "matrix", "plan.toml", "--out", "out"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, text=True
    ) as matrix:
        assert "done" in matrix.stdout.readline()
        rival = run(*command, cwd=tmp_path)
        matrix.send_signal(signal.SIGINT)
        matrix.communicate(timeout=60)
    assert rival.code == 2 and "another matrix" in rival.err, rival
    assert matrix.returncode == 3 and list(comparison_in(tmp_path / "out")[1]) == ["done"]
    assert not run("pgrep", "-f", f"label={label}").out


def test_an_engine_that_is_not_there(tmp_path):
    (tmp_path / "plan.toml").write_text('[[configuration]]\nname = "a"\nimage = "any"\nengine = "podman"\n')
    script = f"""ssh -p 2223 n2 '! command -v podman' || exit 77
        {NCCLBENCH} matrix plan.toml -H n2 -p 2223 --out out"""
    outcome = lab("sh", "-c", script, sshd=2223, cwd=tmp_path)
    if outcome.code == 77:
        pytest.skip("podman is installed")
    (finding,) = comparison_in(tmp_path / "out")[0]["findings"]
    assert (finding["id"], finding["hosts"]) == ("container.start", ["n2"]) and "engine" in finding[
        "summary"
    ], outcome


@pytest.mark.soak
@pytest.mark.alone
def test_auto_fixes_open_mpis_stalls_between_calls_back_to_back(tmp_path):
    """Whether a launch stalls is chance. A tuning is due only where the default always does."""
    flags = ("--", "--timing", "pipelined", "-b", "4M", "-e", "4M", "-n", 5, "--no-probe")
    link_GBps = 0.05
    for search in (tmp_path / str(number) for number in range(8)):
        outcome = lab(
            *(NCCLBENCH, "matrix", "--auto", "--hostfile", HOSTFILE, "--out", search, "--repeats", 1, *flags),
            networks=["eth0:rate=400mbit"],
            timeout=900,
        )
        launches = re.findall(r"launch \d+ of \d+ +default +([\d.]+) GB/s", outcome.out + outcome.err)
        assert launches, outcome
        recommendation = comparison_in(search)[0]["recommendation"]
        if min(map(float, launches)) > 0.9 * link_GBps:
            assert recommendation["label"] == "default", outcome
            return
        if max(map(float, launches)) < 0.7 * link_GBps:
            assert "btl_tcp_" in recommendation["launch_line"] and "+tcp-" in recommendation["label"], outcome
            return
    pytest.skip("in none of eight searches did all launches of the default have the same speed")
