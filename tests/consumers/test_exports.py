"""The programs that the exports are for accept them."""

import json
import re
import sys

import pytest
from samples import hostile_commands, launches
from support import NCCLBENCH, PUBLIC, needs_public_files, run

pytestmark = pytest.mark.slow

COMPARE_PY = "/usr/share/benchmark/compare.py"


@pytest.fixture(params=["report", "compare"])
def export(request, tmp_path):
    def to_file(name):
        outcome = run(NCCLBENCH, *hostile_commands(tmp_path)[request.param], "-o", tmp_path / name)
        assert outcome.code == 0, outcome
        return tmp_path / name

    return to_file


@needs_public_files
@pytest.mark.parametrize("schema", ["JUnit.xsd", "junit-10.xsd"])
def test_both_junit_schemas(export, schema):
    outcome = run("xmllint", "--noout", "--nonet", "--schema", PUBLIC / "schemas" / schema, export("out.xml"))
    assert outcome.code == 0, outcome


def test_promtool(export):
    outcome = run("promtool", "check", "metrics", stdin=export("out.prom").read_text())
    assert outcome.code == 0, outcome


def test_google_benchmarks_compare(tmp_path):
    old, new = launches(tmp_path / "old", 9), launches(tmp_path / "new", 9, 1.5)
    for directory in (old, new):
        run(NCCLBENCH, "report", directory, "--format", "gbench", "-o", f"{directory}.json")
    run(NCCLBENCH, "compare", old, new, "--format", "gbench", "-o", tmp_path / "both.json")

    for arguments in (
        ["benchmarks", f"{old}.json", f"{new}.json"],
        ["filters", tmp_path / "both.json", "^old", "^new"],
    ):
        outcome = run(sys.executable, COMPARE_PY, "--no-color", *arguments)
        assert outcome.code == 0, outcome
        assert float(re.search(r"OVERALL_GEOMEAN +(\S+)", outcome.out)[1]) == pytest.approx(0.5, abs=0.03)
        assert "U Test, Repetitions: 9 vs 9" in outcome.out


# The page forbids scripts, so it is measured from outside, in a frame as wide as the device.
FRAME = """<iframe src="page.html" width="{width}" height="800" style="color-scheme: {scheme}" onload="
  const page = this.contentDocument, root = page.documentElement;
  const label = page.querySelector('figure text'), chart = label.ownerSVGElement.getBoundingClientRect();
  document.body.textContent = JSON.stringify({{
    overflow: root.scrollWidth - root.clientWidth, scripts: page.scripts.length,
    chart: chart.width, label: label.getBoundingClientRect().height,
    paper: getComputedStyle(page.body).backgroundColor.match(/[0-9]+/g).map(Number)}})"></iframe>"""


def chromium(directory, *arguments):
    # No host name resolves, so the browser's own services cannot be reached either.
    flags = "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"
    offline = "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"
    return run("chromium", *flags, *offline, f"--user-data-dir={directory}/profile", *arguments)


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1200, "light")])
def test_the_page_in_chromium(export, width, scheme, tmp_path):
    export("page.html")
    (tmp_path / "frame.html").write_text(FRAME.format(width=width, scheme=scheme))
    outcome = chromium(
        tmp_path, "--allow-file-access-from-files", "--dump-dom", (tmp_path / "frame.html").as_uri()
    )
    seen = json.loads(re.search(r"<body>(.*)</body>", outcome.out)[1])
    assert (seen["overflow"], seen["scripts"]) == (0, 0)
    assert seen["chart"] >= 300 and seen["label"] >= 10
    assert (max(seen["paper"]) < 64) == (scheme == "dark")
