"""`train` on one host: how it reads SageMaker's files, and what it leaves after bad input."""

import json

import pytest
from jobs import IS_OPEN_MPI_5, ON_STAND_IN
from support import NCCLBENCH, run
from training import BRIEF, Instance, metrics_in


def train(root, *words, hyperparameters=BRIEF, files=None, env=None):
    host = Instance(root, "--processing" in words).configure("algo-1", ["algo-1"], hyperparameters)
    for name, content in (files or {}).items():
        next(root.rglob(name)).write_bytes(content)
    # One host needs no interface, and this machine's are not SageMaker's. Open MPI 5 will not launch on "lo".
    launcher = (
        {"PRTE_MCA_prte_if_exclude": "none"} if IS_OPEN_MPI_5 else {"OMPI_MCA_oob_tcp_if_include": "lo"}
    )
    on_loopback = launcher | {"OMPI_MCA_btl_tcp_if_include": "lo"}
    settings = on_loopback | {"NCCL_SOCKET_IFNAME": "lo", "OMPI_MCA_mpi_yield_when_idle": "1"} | (env or {})
    return host, run(NCCLBENCH, "train", "--root", root, *words, env=settings)


def test_values_as_the_sdk_and_people_write_them(tmp_path):
    hyperparameters = {
        "Backend": '"mpi"',
        "minbytes": 8,
        "--maxbytes": "16",
        "collective": "['all_reduce', 'broadcast']",
        "datatype": ["float", "int32"],
        "warmup-iters": "3",
        "iters": "9",
        "no_probe": True,
        "strict": "False",
        "check": "false",
        "label": "1e3 it's $HOME",
        "root": "None",
        "_tuning_objective_metric": "latency_us",
        "sagemaker_mpi_enabled": "true",
    }
    saved = json.dumps(hyperparameters, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    host, outcome = train(tmp_path, "iters=2", files={"hyperparameters.json": saved})

    assert (outcome.code, host.failure) == (0, None), outcome
    wanted = {"minbytes": "8", "maxbytes": "16", "collective": "all_reduce,broadcast", "iters": "2"}
    wanted |= {"datatype": "float,int32", "warmup_iters": "3", "probe": "0", "check": "0"}
    assert wanted.items() <= host.report["options"].items()
    assert (host.report["label"], host.report["ranks"][0]["host"]) == ("1e3 it's $HOME", "algo-1")
    assert "--strict" not in host.report["command"]
    assert metrics_in(outcome.out)["errors"] == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("hyperparameters", '{"max_bytes": "1K"}', "no hyperparameter 'max_bytes'; did you mean 'maxbytes'?"),
        ("hyperparameters", '{"json": "x"}', "run has no hyperparameter 'json'"),
        ("hyperparameters", '{"command": "acept"}', "did you mean 'accept'?"),
        ("hyperparameters", '{"command": "replay"}', "input/data/workload"),
        ("hyperparameters", '{"strict": "maybe"}', "strict is true or false, not 'maybe'"),
        ("hyperparameters", '{"ranks_per_host": "0"}', "ranks_per_host is a whole number from 1"),
        ("hyperparameters", '{"no-probe": 1, "no_probe": 0}', "no_probe is given twice"),
        ("hyperparameters", '{"label": {"a": 1}}', "label cannot be nested"),
        ("hyperparameters", '{"maxbytes": "1K",}', "line 1, column 19"),
        pytest.param("hyperparameters", '{"a":' + "[" * 10**5 + "]" * 10**5 + "}", "nested", id="deep"),
        ("hyperparameters", "[]", "one JSON object"),
        ("resourceconfig", '{"current_host": "b", "hosts": ["a"]}', "'b' is not among its hosts"),
        ("resourceconfig", '{"current_host": "a", "hosts": ["a", "a"]}', "listed twice"),
        ("resourceconfig", '{"current_host": "-o x", "hosts": ["-o x"]}', "'-o x' is not a host name"),
        ("resourceconfig", '{"current_host": "a", "hosts": "a"}', "hosts: "),
        ("resourceconfig", "", "resourceconfig.json"),
    ],
)
def test_bad_input_is_named_in_the_failure_file(tmp_path, name, content, message):
    host, outcome = train(tmp_path, files={f"{name}.json": content.encode()})
    assert outcome.code == 2 and message in host.failure, outcome


def test_a_value_that_the_ranks_refuse_is_named_and_cut_between_characters(tmp_path):
    host, outcome = train(tmp_path, hyperparameters={"maxbytes": "x" + "語" * 1000})
    assert (
        outcome.code == 2 and host.failure.startswith("--maxbytes") and host.failure.endswith("語...")
    ), outcome


def test_replay_reads_its_channel(tmp_path):
    channel = tmp_path / "input/data/workload"
    channel.mkdir(parents=True)
    (channel / "sizes.txt").write_text("1K\n2K\n")
    host, outcome = train(tmp_path, hyperparameters={"command": "replay", "backend": "mpi", "iters": "2"})
    assert outcome.code == 0, outcome
    assert host.report["workload"]["collectives"]["all_reduce"] == {"calls": 2, "input_bytes": 3072}


def test_an_error_finding_fails_the_job_with_its_fix(tmp_path):
    words = [f"{name}={value}" for name, value in zip(ON_STAND_IN[::2], ON_STAND_IN[1::2], strict=True)]
    host, outcome = train(tmp_path, *words, "ranks_per_host=2", env={"STAND_IN_FAULT": "corrupt,rank=1"})
    assert outcome.code == 1, outcome
    cause, fix, *_ = host.failure.splitlines()
    assert cause.startswith("run.wrong-values: ") and fix.startswith("fix: ")


def test_the_properties_are_flat_and_always_have_the_same_keys(tmp_path):
    good, passed = train(tmp_path / "a", "--processing", "backend=mpi", "maxbytes=1K", "iters=2")
    bad, refused = train(tmp_path / "b", "--processing", "--fast")
    lost = run(NCCLBENCH, "train", "--processing", "--root", tmp_path / "c")

    assert (passed.code, refused.code, lost.code) == (0, 0, 0)
    assert (good.properties["verdict"], good.failure) == ("pass", None), passed
    assert good.properties["latency_us"] == good.report["summary"]["latency_us"]
    for host, reason in ((bad, "write NAME=VALUE"), (Instance(tmp_path / "c", True), "resourceconfig.json")):
        assert (host.properties["verdict"], host.properties["exit_code"]) == ("fail", 2)
        assert reason in host.properties["reason"] and reason in host.failure
        assert host.properties.keys() == good.properties.keys()
        assert all(isinstance(value, str | int | float) for value in host.properties.values())
