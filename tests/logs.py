"""Labelled logs for `explain`. Run as a script, it scores them: logs.py [FILE...]"""

import csv
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from support import NCCLBENCH, ROOT, alarms, run

DIRECTORY = ROOT / "tests/fixtures/logs"


@dataclass
class Case:
    name: str
    causes: list
    culprit: str
    text: str

    def __str__(self):
        return self.name

    def is_answered_by(self, report):
        found = [finding["id"] for finding in alarms(report)]
        return found == [] if self.causes == ["healthy"] else bool(found) and found[0] in self.causes


def cases_in(path):
    """A file of logs under headings, or a directory of them with a cases.tsv."""
    if path.is_dir():
        rows = csv.DictReader((path / "cases.tsv").read_text().splitlines(), delimiter="\t")
        return [
            Case(
                row["file"],
                [row["cause"], *row["also_acceptable"].replace(",", " ").split()],
                row["culprit"],
                (path / row["file"]).read_text(),
            )
            for row in rows
        ]
    parts = re.split(r"^==== (.*)\n", path.read_text(), flags=re.MULTILINE)
    headings = [[field.strip() for field in heading.split("|")] for heading in parts[1::2]]
    return [
        Case(name, causes.split(), culprit, text)
        for (name, causes, culprit, _), text in zip(headings, parts[2::2], strict=True)
    ]


def explain(text):
    """The report for a log on standard input. The exit code must agree with it."""
    outcome = run(NCCLBENCH, "explain", "--json", "-", stdin=text)
    assert outcome.code in (0, 1), outcome
    report = json.loads(outcome.out)
    assert outcome.code == bool(alarms(report)), outcome
    return report


def score(path):
    right = {True: [], False: []}
    for case in cases_in(path):
        report = explain(case.text)
        right[case.causes == ["healthy"]].append(case.is_answered_by(report))
        found = alarms(report)
        if not case.is_answered_by(report):
            print(f"  {case}: {case.causes[0]}, but got {[finding['id'] for finding in found]}")
        elif case.culprit and found[0]["hosts"] != [case.culprit]:
            print(f"  {case}: the culprit is {case.culprit}, but got {found[0]['hosts']}")
    failures, healthy = (f"{sum(right[key])} of {len(right[key])}" for key in (False, True))
    print(f"{path.name}: {failures} failures named, {healthy} healthy logs left alone")


if __name__ == "__main__":
    for each in sys.argv[1:] or sorted(DIRECTORY.iterdir()):
        score(Path(each))
