"""The manual's examples run, and its figures are the product's."""

import re
import shlex

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def test_the_tutorial_runs_as_it_is_written(cli):
    text = (ROOT / "docs/tutorial.md").read_text()
    for name, content in re.findall(r"`([\w-]+\.toml)`[^`]*```toml\n(.*?)```", text, re.S):
        cli.write(name, content)
    printed = [cli(*shlex.split(line, comments=True)) for line in re.findall(r"^socsweep (.*)", text, re.M)]
    assert "2 done, 1 failed" in printed[-3] and (cli.folder / "speedup.pdf").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/models/rprop.md", "docs/models/autoencoder.md"])
def test_the_errors_in_the_docs_are_those_of_validate(cli, page):
    checks = [check for workload in cli.json("validate") for check in workload["checks"]]
    errors = {f"{check[f'{kind}_error_percent']:.1f}" for check in checks for kind in ("mean", "worst")}
    stated = set(re.findall(r"\| (\d+\.\d)% (?=\|)", (ROOT / page).read_text()))
    assert stated and stated <= errors


def test_every_link_has_its_target():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, anchor)
