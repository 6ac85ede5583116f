"""Guards the released interface and the code's structure. SOCSWEEP_SNAPSHOTS=update rewrites the snapshots."""

import graphlib
import json
import os
import re

import pytest
import requests
from conftest import ROOT

SNAPSHOTS = ROOT / "tests/snapshots"


def assert_snapshot(name, text):
    if os.environ.get("SOCSWEEP_SNAPSHOTS") == "update":
        (SNAPSHOTS / name).write_text(text)
    assert text == (SNAPSHOTS / name).read_text(), "if nothing released is lost, set SOCSWEEP_SNAPSHOTS=update"


def helps(cli, *command):
    text = cli(*command, "--help")
    yield text.split("\nGlobal options:")[0] if command else text
    listed = re.search(r"^Commands:\n(.*?)\n\n", text, re.S | re.M)
    for name in re.findall(r"^  (?!help)([a-z]+)  ", listed[1] if listed else "", re.M):
        yield from helps(cli, *command, name)


def test_the_help_matches_its_snapshot(cli):
    cli.env["COLUMNS"] = "100"
    text = "\n----\n".join(helps(cli))
    assert_snapshot("help.txt", "".join(f"{line.rstrip()}\n" for line in text.splitlines()))


def test_the_openapi_document_matches_its_snapshot(cli):
    document = requests.get(f"{cli.serve()}/api/openapi.json").json()
    lines = [f"{path} {json.dumps(item, sort_keys=True)}\n" for path, item in sorted(document["paths"].items())]
    lines += [
        f"{name} {json.dumps(it, sort_keys=True)}\n" for name, it in sorted(document["components"]["schemas"].items())
    ]
    assert_snapshot("openapi.txt", "".join(lines))


def sibling_imports(root):
    """For each module that `root` declares, the others of them that it or its own modules name."""
    declared = re.findall(r"^(?:pub(?:\(\w+\))? )?mod (\w+);", root.read_text(), re.M)
    homes = {name: name for name in declared}
    for module, items in re.findall(r"^pub(?:\(\w+\))? use (\w+)::(.*?);", root.read_text(), re.M | re.S):
        homes |= {item: module for item in re.findall(r"\w+", items) if module in declared}
    above = root.relative_to(next(folder for folder in root.parents if folder.name == "src")).parent.parts
    imports = {}
    for module in declared:
        named = set()
        for file in [*root.parent.glob(f"{module}.rs"), *root.parent.glob(f"{module}/**/*.rs")]:
            depth = len(file.relative_to(root.parent).parts) - (file.name == "mod.rs")
            starts = "|".join(["::".join(["crate", *above]), "::".join(["super"] * depth)])
            for names in re.findall(
                rf"(?<!::)\b(?:{starts})::(\w+|{{.*?}};)", file.read_text().split("#[cfg(test)]")[0], re.S
            ):
                named |= {homes[name] for name in re.findall(r"(?<!::)\b\w+", names) if name in homes}
        imports[module] = named - {module}
    return imports


ROOTS = [
    path
    for source in [ROOT / "src", *ROOT.glob("*/src")]
    for name in ("lib.rs", "main.rs", "mod.rs")
    for path in source.rglob(name)
]


@pytest.mark.parametrize("root", sorted(ROOTS), ids=lambda root: str(root.relative_to(ROOT)))
def test_no_modules_import_each_other_in_a_circle(root):
    imports = sibling_imports(root)
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(imports)


def test_a_circle_is_found(tmp_path):
    (tmp_path / "src").mkdir()
    for name, text in {"lib": "mod a;\nmod b;\npub use a::A;", "a": "use crate::b::B;", "b": "use crate::{A};"}.items():
        (tmp_path / f"src/{name}.rs").write_text(text)
    assert sibling_imports(tmp_path / "src/lib.rs") == {"a": {"b"}, "b": {"a"}}
