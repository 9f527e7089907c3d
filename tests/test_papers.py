"""The experiments on the papers' claims. The slow ones run under `bellwork papers` alone."""

import json

from bellwork import papers
from bellwork.cli import main


def test_the_claims_that_are_theorems_hold_and_are_plotted(tmp_path, monkeypatch, capsys):
    quick = dict(list(papers.EXPERIMENTS.items())[:6])
    monkeypatch.setattr(papers, "EXPERIMENTS", quick)
    assert main(["papers", "-o", str(tmp_path / "papers.html"), "--json"]) == 0
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert [finding["supported"] for finding in findings] == [True] * len(quick)
    assert (tmp_path / "papers.html").read_text().count("<img") == len(quick)
