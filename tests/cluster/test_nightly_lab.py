"""The nightly gate on real launches over a shaped link."""

import json

import pytest
from lab import lab
from support import NCCLBENCH, ROOT


def night(history, rate):
    command = "mpiexec", "-np", 2, NCCLBENCH, "-b", "256K", "-e", "1M"
    outcome = lab(
        *(ROOT / "scripts/nightly", history, "--format", "json", "--", *command),
        networks=[f"eth0:rate={rate}"],
        env={"NCCLBENCH": str(NCCLBENCH)},
    )
    assert outcome.code in (0, 1), outcome
    return json.loads(outcome.out)


@pytest.mark.alone
@pytest.mark.soak
def test_twenty_unchanged_nights_raise_no_alarm_and_a_throttled_link_does(tmp_path):
    for _ in range(20):
        assert "perf.regression" not in [finding["id"] for finding in night(tmp_path, "400mbit")["findings"]]
    throttled = night(tmp_path, "320mbit")
    assert (throttled["findings"][0]["id"], throttled["first_bad_night"]) == ("perf.regression", 21)
