"""The nightly gate on real launches over a shaped link."""

import json

import pytest
from lab import lab
from support import NCCLBENCH, ROOT


def night(history, rate, hosts=2, faults=(), largest="1M", launcher=()):
    command = "mpiexec", *launcher, NCCLBENCH, "-b", "256K", "-e", largest
    outcome = lab(
        *(ROOT / "scripts/nightly", history, "--format", "json", "--", *command),
        hosts=hosts,
        faults=faults,
        networks=[f"eth0:rate={rate}"],
        env={"NCCLBENCH": str(NCCLBENCH)},
    )
    assert outcome.code in (0, 1), outcome
    return json.loads(outcome.out)


@pytest.mark.alone
@pytest.mark.soak
def test_twenty_unchanged_nights_raise_no_alarm_and_a_throttled_link_does(tmp_path):
    # With its handshakes, Open MPI's launches differ by up to 50% at a size. About one such series in four
    # then has a false alarm.
    no_handshakes = ("--mca", "btl_tcp_flags", "send")
    for _ in range(20):
        findings = night(tmp_path, "400mbit", launcher=no_handshakes)["findings"]
        assert "perf.regression" not in [finding["id"] for finding in findings]
    throttled = night(tmp_path, "320mbit", launcher=no_handshakes)
    assert (throttled["findings"][0]["id"], throttled["first_bad_night"]) == ("perf.regression", 21)


@pytest.mark.alone
@pytest.mark.slow
@pytest.mark.parametrize("healthy_nights", [1, 3])
def test_a_host_that_is_throttled_from_one_night_on_is_named_with_that_night(tmp_path, healthy_nights):
    def throttled(*rates):
        return night(
            tmp_path,
            "100mbit",
            hosts=4,
            faults=[f"slow-host:host=n3,rate={rate}" for rate in rates],
            largest="256K",
        )

    for _ in range(healthy_nights):
        assert throttled()["differences"] == []
    throttled("70mbit")
    comparison = throttled("40mbit")
    (finding,) = (own for own in comparison["findings"] if own["id"] == "perf.regression")
    assert (finding["hosts"], finding["interfaces"]) == (["n3"], ["eth0"]), finding
    assert comparison["first_bad_night"] == healthy_nights + 1
    assert comparison["differences"][0]["key"] == "probed rate on eth0 of n3"
