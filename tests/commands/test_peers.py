"""scripts/peers, with a peer that prints known times."""

from support import NCCLBENCH, ROOT, run

PEER = """#!/bin/sh
echo "$@" >>"$0.flags"
printf '# OSU MPI Allreduce Latency Test v7.4\\n# Size Avg Latency(us)\\n4 1000.00\\n8 2000.00\\n'
"""


def peers(*arguments):
    return run(ROOT / "scripts/peers", "--ncclbench", NCCLBENCH, "--launcher", "", *arguments)


def test_ratios_are_by_size(tmp_path):
    peer = tmp_path / "osu_allreduce"
    peer.write_text(PEER)
    peer.chmod(0o755)
    outcome = peers(peer, "--launches", 2, "--powers", 2, 3)
    assert outcome.code == 0, outcome
    rows = [line.split() for line in outcome.out.splitlines()[3:]]
    assert [row[:2] for row in rows] == [["4", "1000.00"], ["8", "2000.00"], ["wall,", "in"]]
    assert abs(float(rows[0][3]) - float(rows[0][2]) / 1000) < 0.001
    assert (tmp_path / "osu_allreduce.flags").read_text() == "-m 4:8\n" * 2


def test_an_unknown_peer_is_refused():
    outcome = peers("true")
    assert outcome.code != 0
    assert "none of osu_allreduce" in outcome.err
