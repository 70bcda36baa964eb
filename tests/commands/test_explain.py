"""`ncclbench explain` on labelled logs, as people save them, and on input that is no log."""

import gzip
import json
import random
import re
import textwrap

import pytest
from logs import DIRECTORY, cases_in, explain
from support import NCCLBENCH, PUBLIC, ROOT, alarms, needs_public_files, run, validate

SAMPLES = cases_in(DIRECTORY / "samples")

UNDECIDABLE = "hang-with-the-host-names-cut-out"


def first_of(text):
    return alarms(explain(text))[0]


def assert_answered(case):
    report = explain(case.text)
    assert case.is_answered_by(report), (case.name, report["findings"])
    if case.culprit:
        assert case.is_culprit_of(alarms(report)[0]), case.name


@pytest.mark.parametrize("source", sorted(DIRECTORY.iterdir()), ids=lambda path: path.name)
def test_each_labelled_log_gets_its_cause_and_culprit(source):
    for case in cases_in(source):
        if case.name != UNDECIDABLE:
            assert_answered(case)


@pytest.mark.xfail(
    raises=AssertionError, reason="a healthy job's NCCL_DEBUG_FILE also ends when NCCL has been initialised"
)
def test_a_hang_whose_log_ends_after_initialisation():
    cases = {case.name: case for source in DIRECTORY.iterdir() for case in cases_in(source)}
    assert_answered(cases[UNDECIDABLE])


def before_each_line(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True)).encode()


def in_lines(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


SAVED_AS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode("utf-8-sig")),
    "timestamps": before_each_line("2026-01-31T12:00:00.123456789Z "),
    "colour": in_lines(lambda line: f"\x1b[34m{line}\x1b[0m"),
    "docker": in_lines(lambda line: json.dumps({"log": line + "\n"}, separators=(",", ":"))),
    "terminal": in_lines(lambda line: "\n".join(re.findall(".{1,80}", re.sub("\x1b.*?m", "", line)))),
    "mail": in_lines(lambda line: textwrap.fill(line, 100, break_on_hyphens=False)),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_log_reads_the_same_however_it_was_saved(way, tmp_path):
    missed = []
    for case in SAMPLES:
        (tmp_path / "log").write_bytes(SAVED_AS[way](case.text))
        report = json.loads(run(NCCLBENCH, "explain", tmp_path / "log", "--json", "-").out)
        missed += [] if case.is_answered_by(report) else [case.name]
    assert missed == []


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            "unable to launch the specified application as it could not access or execute an executable",
            "launch.executable-missing",
        ),
        ("ORTE does not know how to route a message to the specified daemon", "launch.daemon"),
        ("received unexpected process identifier", "nic.duplicate-address"),
        ("not enough space for", "container.shm"),
        ("not enough space for the shared-memory backing file", "container.shm"),
        ("NCCL error ... unhandled system error", "run.error"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'train'", "container.wrong-entrypoint"),
    ],
)
def test_a_bare_message(message, cause):
    assert first_of(message)["id"] == cause


def test_where_the_log_cannot_decide_it_gives_candidates_and_a_way_to_tell():
    finding = first_of("NCCL error ... unhandled system error")
    assert "/dev/shm" in finding["summary"] and "NCCL_DEBUG=INFO" in finding["fix"]
    assert "doctor --hostfile" in first_of("")["fix"]


def test_an_unknown_failure_shows_its_first_error():
    finding = first_of("step 1 loss 0.5\nZeroDivisionError: division by zero\nValueError: later\n")
    assert finding["id"] == "run.application-error"
    assert finding["evidence"][0]["text"] == "standard input:2: ZeroDivisionError: division by zero"
    finding = first_of("step 1 loss 0.5\nFATAL: the first\nERROR: the second\n")
    assert (finding["id"], finding["evidence"][0]["text"]) == (
        "run.failed",
        "standard input:2: FATAL: the first",
    )


def test_a_guess_is_called_a_guess():
    finding = first_of("n1:1:2 [0] new.cc:1 NCCL WARN the NVSwitch said something new\n")
    assert (finding["id"], finding["hosts"]) == ("gpu.fabric-manager", ["n1"])
    assert finding["guess"] and finding["summary"].startswith("a guess: no rule knows")


def test_a_traceback_that_python_ignores_is_no_failure():
    traceback = "Traceback (most recent call last):\nAttributeError: no socket\n"
    assert alarms(explain(f"step 9 loss 0.1\nException ignored in: <function __del__>\n{traceback}")) == []
    assert first_of(f"step 9 loss 0.1\n{traceback}")["id"] == "run.application-error"


def test_a_directory_is_one_job(tmp_path):
    for host, version in (("n1", "2.21.5"), ("n2", "2.21.5"), ("n3", "2.18.3")):
        lines = f"{host}:7:7 [0] NCCL INFO NCCL version {version}+cuda12.4\nRuntimeError: NCCL error 3\n"
        (tmp_path / f"{host}.log.gz").write_bytes(gzip.compress(lines.encode()))
    (tmp_path / "model.pt").write_bytes(bytes(range(256)))
    (tmp_path / "train.py").write_text("print('CUDA out of memory')\n")
    report = validate(json.loads(run(NCCLBENCH, "explain", tmp_path, "--json", "-").out))
    (finding,) = report["findings"]
    assert (finding["id"], finding["hosts"]) == ("version.mismatch", ["n3"])
    assert any(line["text"].startswith(f"{tmp_path}/n3.log.gz:1: ") for line in finding["evidence"])


@pytest.mark.parametrize(
    ("warning", "cause"),
    [
        ("Net : No interface found in the same subnet as remote address 10.0.0.1<4800>", "nic.mismatch"),
        ("socketFinalizeAccept: wrong type 3 != 4", "version.mismatch"),
        ("Mismatched NCCL version detected : rank 0 version 22203 rank 1 version 21803", "version.mismatch"),
    ],
)
def test_two_releases_of_nccl_hide_no_error(warning, cause):
    versions = "NCCL version 2.22.3+cuda12.4\nNCCL version 2.18.3+cuda12.4\n"
    finding = first_of(f"{versions}n2:7:7 [0] init.cc:9 NCCL WARN {warning}\n")
    assert (finding["id"], finding["severity"]) == (cause, "error")


def test_a_fatal_line_that_another_line_puts_in_doubt_is_still_an_error():
    finding = first_of("| ERR!  30C  P0  ERR! / 700W |\nE0131 main.cc:41] No CUDA GPUs are available\n")
    assert (finding["severity"], finding["guess"]) == ("error", True)
    assert "No CUDA GPUs" in finding["evidence"][0]["text"]


def test_one_ranks_error_is_found_among_thousands():
    lost = "n{0}:1:2 [0] misc/socket.cc:49 NCCL WARN socketProgress: Connection closed by remote peer n{1}<1>"
    lines = [lost.format(host, host + 1) for host in range(5000)]
    lines.insert(4000, "odd:1:2 [0] include/alloc.h:178 NCCL WARN Cuda failure 'out of memory'")
    finding = first_of("\n".join(lines))
    assert (finding["id"], finding["hosts"]) == ("gpu.out-of-memory", ["odd"])


@pytest.mark.parametrize(
    ("line", "usual", "odd", "cause"),
    [
        ("worker {} ended, exit code {}", 0, 137, "run.rank-died"),
        ("[{}.5] NVRM: Xid (PCI:0000:3b:00): {}, pid=1", 45, 79, "gpu.hardware"),
        (
            "n1:{}:1 [0] NCCL WARN NET/IB : Got completion with error {}, opcode 0",
            5,
            12,
            "rdma.retry-exceeded",
        ),
    ],
)
def test_a_recurring_line_with_another_code_is_noticed(line, usual, odd, cause):
    lines = [line.format(10000 + number, usual) for number in range(500)]
    assert first_of("\n".join([*lines, line.format(10500, odd)]))["id"] == cause


def test_a_quoted_line_has_no_control_codes_and_no_secrets(tmp_path):
    line = b"ValueError: \x1b]0;title\x07\x1b[2J \x08\x9b2J \xc2\x9b2J HF_TOKEN=abcdef123456 end\n"
    (tmp_path / "a\x1b[2J.log").write_bytes(b"a line that is plain text\n" * 9 + line)
    outcome = run(NCCLBENCH, "explain", tmp_path)
    assert "ValueError" in outcome.out and "abcdef" not in outcome.out
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffd]", outcome.out + outcome.err)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: random.Random(1).randbytes(1 << 16), "binary data"),
        (lambda: b"x" * 100_000_000, "longer than"),
        (lambda: gzip.compress(b"\n" * 10_000_000) * 200, "gzip bomb"),
        (lambda: gzip.compress((b" " * 9999 + b"\n") * 1000) * 1000, "gzip bomb"),
    ],
    ids=["binary", "long line", "blank lines", "bomb"],
)
def test_what_is_no_log_is_refused(content, message, tmp_path):
    (tmp_path / "input").write_bytes(content())
    outcome = run(NCCLBENCH, "explain", tmp_path / "input")
    (tmp_path / "input").unlink()
    assert outcome.code == 2 and message in outcome.err, outcome


@needs_public_files
def test_no_successful_public_run_gets_an_error():
    checked = 0
    for path in sorted((PUBLIC / "nccl-tests").iterdir()):
        runs = json.loads(run(NCCLBENCH, "report", path, "--format", "json").out or "[]")
        if runs and all(each["status"] == "ok" for each in (runs if isinstance(runs, list) else [runs])):
            findings = json.loads(run(NCCLBENCH, "explain", path, "--json", "-").out)["findings"]
            assert [each for each in findings if each["severity"] == "error"] == [], path.name
            checked += 1
    assert checked > 10


def test_every_id_has_a_page_and_the_manual_is_current():
    ids = [line.split()[0] for line in run(NCCLBENCH, "explain", "--list").out.splitlines()]
    constants = re.findall(r'= "(.*)";', (ROOT / "results/model/finding_ids.hpp").read_text())
    assert sorted(constants) == sorted(ids)
    assert run(NCCLBENCH, "explain", "rdma.memlock").out.startswith("rdma.memlock: ")
    assert "--list" in run(NCCLBENCH, "explain", "rdma.memlok").err
    manual = run(NCCLBENCH, "explain", "--list", "--markdown").out
    assert (
        ROOT / "docs/findings.md"
    ).read_text() == manual, "run: ncclbench explain --list --markdown >docs/findings.md"


def test_color_codes_inside_dockers_json_hide_no_error():
    lines = ("step 1 loss 2.5", "\x1b[31mValueError: bad shape\x1b[0m")
    log = "".join(json.dumps({"log": line + "\n"}, separators=(",", ":")) + "\n" for line in lines)
    assert first_of(log)["id"] == first_of("\n".join(lines))["id"] == "run.application-error"


def test_deeply_nested_json_in_a_docker_line_is_only_text():
    deep = '{"log":' + "[" * 30000 + "]" * 30000 + ',"stream":"stdout","time":0}\n'
    assert (
        first_of(deep + "ORTE does not know how to route a message to the specified daemon\n")["id"]
        == "launch.daemon"
    )


def sockets_log(interface):
    lines = (
        f"NET/Socket : Using [0]{interface}:10.1.0.{{0}}<0>",
        "Using network Socket",
        "comm 0x55 rank {0} nranks 2 cudaDev 0 nvmlDev 0 busId 3000 commId 0x1 - Init COMPLETE",
    )
    return "".join(f"nid00{n}:71:71 [0] NCCL INFO {line.format(n)}\n" for n in (0, 1) for line in lines)


def test_sockets_on_slingshot_need_the_plug_in():
    finding = first_of(sockets_log("hsn0"))
    assert finding["id"] == "rdma.fallback-to-tcp" and "aws-ofi-nccl" in finding["fix"]
    assert "infiniband" not in finding["fix"] and alarms(explain(sockets_log("eth0"))) == []


def test_ucx_that_calls_dockers_bridge_gets_ucxs_variable():
    line = (
        "[1716000000.541902] [gpu1:5510:0]  sock.c:325  UCX  ERROR connect(fd=71, dest_addr=172.17.0.1:47133)"
    )
    assert "UCX_NET_DEVICES=" in first_of(f"{line} failed: Connection refused\n")["fix"]


@pytest.mark.parametrize(
    "line",
    [
        "[n1:00017] plm:rsh: Warning: setpgid(21,21) failed in parent with errno=Permission denied(13)",
        "mpiexec: Forwarding signal 18 to job",
        "mpiexec: abort is already in progress...hit ctrl-c again to forcibly terminate",
        "Abort is in progress...hit ctrl-c again within 5 seconds to forcibly terminate",
        "Abort is in progress...",
        "Pseudo-terminal will not be allocated because stdin is not a terminal.",
        "X11 forwarding request failed on channel 0",
    ],
)
def test_a_launch_is_silent_where_only_mpiexec_or_ssh_has_printed(line):
    finding = first_of(line + "\n")
    assert (finding["id"], finding["guess"]) == ("launch.daemon", True)
    assert "doctor --hostfile" in finding["fix"]
