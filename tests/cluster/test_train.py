"""`train` on several hosts, each with SageMaker's directories and its own sshd."""

import pytest
from training import BRIEF, ENDLESS, Instance, metrics_in, training_job

BOTH = "start n1; start n2; "


def test_two_hosts_connect_and_measure_over_the_given_interface(tmp_path):
    hyperparameters = BRIEF | {"ranks_per_host": "2", "trace": "True", "sagemaker_program": '"x.py"'}
    first, second = training_job(tmp_path, BOTH + "finish n1 n2", hyperparameters, networks=["eth0", "other"])

    assert (first.code, second.code, first.failure, second.failure) == (0, 0, None, None), (first, second)
    report = first.report
    assert (report["status"], report["job_id"]) == ("ok", "job-7")
    assert [rank["host"] for rank in report["ranks"]] == ["n1", "n1", "n2", "n2"]
    assert {used["interface"] for rank in report["ranks"] for used in rank["traffic"]} - {"lo"} == {"eth0"}
    assert {process["settings"]["NCCL_SOCKET_IFNAME"] for process in report["processes"]} == {"=eth0"}
    assert metrics_in(first.log)["latency_us"] == pytest.approx(report["summary"]["latency_us"], rel=1e-5)
    files = [sorted(host.output.rglob("*.*")) for host in (first, second)]
    assert [[path.name for path in own] for own in files] == [
        ["report.html", "report.json", "n1_0.pt.trace.json", "n1_1.pt.trace.json"],
        ["n2_2.pt.trace.json", "n2_3.pt.trace.json"],
    ]
    written = "".join(path.read_text() for path in files[0]) + first.log
    assert "hush" not in written and "PRIVATE KEY" not in written


def test_a_late_host_with_a_late_name_is_waited_for(tmp_path):
    scenario = """
        cp /etc/hosts hosts; cause no-name:host=n3
        start n2; start n1; await waits n1/log; sleep 0.5
        cat hosts >/etc/hosts; start n3; finish n1 n2 n3"""
    hosts = training_job(tmp_path, scenario, listed=("n1", "n2", "n3"))
    assert [host.code for host in hosts] == [0, 0, 0], hosts
    assert hosts[0].report["rank_count"] == 3


def test_a_key_from_an_unlisted_address_is_refused(tmp_path):
    stranger = Instance(tmp_path / "n3").configure("n2", ["n1", "n2"], BRIEF)
    scenario = """
        start n1; start n3; await 'refused a connection from 10.0.1.3' n1/log
        start n2; finish n1 n2; kill $n3; finish n3"""
    first, second = training_job(tmp_path, scenario, hosts=3)

    assert (first.code, second.code, stranger.code) == (0, 0, 3), (first, second, stranger)
    addresses = {
        own["address"]
        for host in first.report["hosts"]
        for interface in host["interfaces"]
        for own in interface["addresses"]
    }
    assert "10.0.1.2" in addresses and "10.0.1.3" not in addresses


def test_a_host_that_never_comes_is_named_by_those_that_did(tmp_path):
    scenario = "start n2; await waits n2/log; start n1 wait=3; finish n1 n2"
    first, second, _ = training_job(tmp_path, scenario, listed=("n1", "n2", "n3"))
    assert (first.code, second.code) == (3, 3), (first, second)
    assert first.failure.startswith("net.unreachable: n3 did not connect with n1 within 3 s\nfix: ")
    assert second.failure == first.failure
    assert first.report["findings"][0]["hosts"] == ["n3"]


@pytest.mark.repeated(10)
def test_with_one_hosts_network_cut_both_end_and_name_the_cause(tmp_path):
    scenario = BOTH + "await_rows; cause black-hole:host=n2; finish n1 n2"
    first, second = training_job(tmp_path, scenario, ENDLESS | {"timeout": "5"})

    assert (first.code, second.code) == (3, 3), (first, second)
    assert first.failure.startswith("net.unreachable: n2 cannot be reached"), first
    assert second.failure.startswith("net.unreachable: n1 cannot be reached from n2"), second
    assert "\nfix: " in first.failure
    assert first.report["status"] == "incomplete" and first.report["results"]
    assert not (second.output / "report.json").exists()  # the hosts' directories are merged


@pytest.mark.repeated(10)
@pytest.mark.parametrize(
    ("blow", "diagnosis"),
    [
        ("kill $n1 $n2", "run.interrupted: SIGTERM ended the run"),
        pytest.param("kill $n2", "run.interrupted: SIGTERM ended the run", marks=pytest.mark.soak),
        pytest.param("kill -KILL $n2", "run.rank-died: the job's process on n2 died", marks=pytest.mark.soak),
    ],
)
def test_a_signal_leaves_a_report(tmp_path, blow, diagnosis):
    first, second = training_job(tmp_path, f"{BOTH} await_rows; {blow}; finish n1 n2", ENDLESS)
    assert first.code == 3 and first.failure.startswith(diagnosis), (first, second)
    assert first.report["status"] == "incomplete" and first.report["results"]
    assert diagnosis.partition(":")[0] in (first.output / "report.html").read_text()
    assert (second.code, second.failure) == ((137, None) if "KILL" in blow else (3, first.failure))


def test_a_frozen_first_rank_is_named_and_not_the_host_that_noticed(tmp_path):
    first_rank = """$(grep -m1 '"pid"' n1/output/data/report-so-far.json | tr -dc 0-9)"""
    scenario = f"{BOTH} await_rows; kill -STOP {first_rank}; finish n1 n2"
    first, second = training_job(tmp_path, scenario, ENDLESS | {"timeout": "4"})
    assert first.failure.startswith("run.hang: rank 0 on n1 stopped answering"), (first, second)
    assert (first.code, second.code, second.failure) == (3, 3, first.failure)


def test_a_processing_job_that_fails_exits_0_with_its_properties(tmp_path):
    words = "--processing command=accept backend=mpi size=1K min-busbw=100000"
    hosts = training_job(tmp_path, f"start n1 {words}; start n2 {words}; finish n1 n2", processing=True)

    first, second = hosts
    assert (first.code, second.code) == (0, 0), hosts
    assert first.properties == second.properties
    assert (first.properties["verdict"], first.properties["hosts_passed"]) == ("fail", 0)
    assert first.properties["finding"] == first.report["findings"][0]["id"]
    assert first.failure.startswith(first.properties["reason"])
