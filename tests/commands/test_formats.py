"""Every format holds the figures, and users' text stays text in it."""

import csv
import io
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from samples import HOSTILE, hostile_commands, report, save
from support import NCCLBENCH, run


@pytest.fixture(params=["report", "compare"])
def render(request, tmp_path):
    command = hostile_commands(tmp_path)[request.param]

    def in_format(name):
        outcome = run(NCCLBENCH, *command, "--format", name)
        assert outcome.code == 0, outcome
        return outcome.out

    return in_format


class Markup(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_html_runs_and_loads_nothing(render):
    page = Markup(render("html"))
    assert "svg" in page.tags and not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href", "onload"}
    assert "<script>alert(1)</script>" in page.text and "Which interface carried the bytes" in page.text


def test_text_cannot_steer_a_terminal(render):
    assert "<script>" in render("text") and "\x1b" not in render("text")


def test_markdown_has_no_markup_of_the_users(render):
    text = render("markdown")
    assert "&lt;script&gt;" in text and "<" not in text and "[x](" not in text
    assert {line.replace("\\|", "").count("|") for line in text.split("\n\n")[1].splitlines()} in ({8}, {9})


def test_csv_has_no_formula(render):
    rows = list(csv.DictReader(io.StringIO(render("csv"))))
    assert all(None not in row and None not in row.values() for row in rows)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))]
    assert (rows[0]["label"], float(rows[0]["time_us"])) == ("'=1+1", pytest.approx(20.0008))


def test_junit_names_what_failed(render):
    suites = ElementTree.fromstring(render("junit"))
    assert "run.incomplete" in [error.get("type") for error in suites.iter("error")]
    assert not list(suites.iter("script"))


def test_prometheus_has_each_series_once(render):
    samples = [line.rpartition(" ") for line in render("prometheus").splitlines() if line[0] != "#"]
    assert len({name for name, _, _ in samples}) == len(samples)
    assert all(name.startswith("ncclbench_") for name, _, _ in samples)
    assert any(
        "latency_seconds" in name and float(value) == pytest.approx(20.0008e-6) for name, _, value in samples
    )


def test_json_keeps_text_as_it_is(render):
    assert json.dumps(HOSTILE, ensure_ascii=False) in render("json")


def test_gbench_has_a_row_for_each_launch(tmp_path):
    runs = save(tmp_path / "runs.json", [report(1), report(2)])
    first, second = json.loads(run(NCCLBENCH, "report", runs, "--format", "gbench").out)["benchmarks"][:2]
    assert first["name"] == second["name"] == "all_reduce/float/sum/out_of_place/8"
    assert second["real_time"] == 2 * first["real_time"]


def test_a_stored_run_is_shown_as_it_showed_itself(tmp_path):
    live = run(NCCLBENCH, "--backend", "mpi", "-b", 8, "-e", 64, "--json", tmp_path / "run.json")
    assert live.code == 0 and "out of place" in live.out, live
    assert run(NCCLBENCH, "report", tmp_path / "run.json").out == live.out
