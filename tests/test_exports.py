import json
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pyarrow.parquet

NAME = "=1+1 <script>_%&"


def latex(folder, tables):
    body = "\n\n".join(f"\\input{{{table}}}" for table in tables)
    (folder / "paper.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}{body}\\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=folder, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout[-1500:]
    return subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=folder, text=True)


def test_pandas_reads_the_right_types_and_the_source(cli):
    cli(
        "run",
        cli.write(
            "s.toml", f"name = '{NAME}'\nworkload = 'rprop'\n[space]\nvariant = ['arm', 'kernel']\nhidden1 = [4, 8]"
        ),
        "-o",
        "t.parquet",
    )
    cli("export", 1, "-o", "t.csv")
    text, binary = (
        pd.read_csv(cli.folder / "t.csv"),
        pd.read_parquet(cli.folder / "t.parquet"),
    )
    for frame in (text, binary):
        assert [
            frame[name].dtype.kind for name in ("hidden1", "alms", "total_s", "speedup", "fits", "model_version")
        ] == list("iiffbi")
        assert frame["block_size"].isna().tolist() == [True, True, False, False] and frame["device"][0] == "de1-soc"
    assert text["total_s"].equals(binary["total_s"]) and [text["sweep"][0], binary["sweep"][0]] == [f"'{NAME}", NAME]
    assert json.loads(pyarrow.parquet.read_metadata(cli.folder / "t.parquet").metadata[b"socsweep"])["sweep_id"] == 1
    cli("export", 1, "--filter", "not fits", "-o", "none.parquet")
    assert pd.read_parquet(cli.folder / "none.parquet").shape == (0, binary.shape[1])


def test_users_text_stays_text(cli):
    labels = json.dumps([NAME, "(a", "[b] \\input{x} ^~#$ 漢"], ensure_ascii=False)
    cli(
        "run",
        cli.write(
            "s.toml", f"name = '{NAME}'\n[evaluator.formulas]\ny = 'x / 1e7'\n[space]\nx = [1, 2]\nkind = {labels}"
        ),
        "-o",
        "t.tex",
    )
    assert "=1+1 <script>" in latex(cli.folder, ["t.tex"])
    options = ["--x", "x", "--series", "kind", "--title", NAME]
    elements = list(ElementTree.fromstring(cli("plot", 1, *options)).iter())
    assert [(e.text or "").strip() for e in elements].count(NAME) == 2 and not any("script" in e.tag for e in elements)
    assert (
        cli.rows("export", 1)[0]["kind"] == f"'{NAME}" == cli.rows("plot", 1, *options, "--format", "csv")[0]["series"]
    )
    cli("plot", 1, *options, "-o", "f.pdf")
    described = [
        subprocess.check_output([*tool], cwd=cli.folder, text=True)
        for tool in (["pdftotext", "f.pdf", "-"], ["pdfinfo", "f.pdf"], ["pdffonts", "f.pdf"])
    ]
    assert NAME in described[0] and NAME in described[1] and "252 x" in described[1] and " yes yes " in described[2]


def test_every_papers_figures_and_tables_are_written(cli):
    cli("figures", "out")
    out = cli.folder / "out"
    assert [len(list(out.glob(f"rprop-thesis/graph-*.{kind}"))) for kind in ("svg", "pdf", "png", "csv")] == [18] * 4
    assert {"svm-mmu", "svm-sigma", "hopencl", "cordic", "autoencoder"} < {path.name for path in out.iterdir()}
    assert not any("No designs to show" in path.read_text() for path in out.glob("*/*.svg"))
    assert "Total time" in latex(cli.folder, sorted(out.glob("*/*.tex")))
    cheapest = pd.read_csv(out / "cordic/cheapest-conforming.csv")
    assert cheapest["function"].nunique() == 31 and (cheapest["max_ulp"] <= cheapest["ulp_limit"]).all()


def test_a_failed_export_keeps_the_old_file(cli):
    cli("run", cli.write("s.toml", "workload = 'rprop'"))
    cli.write("kept/old.csv", "old")
    cli.refused("export", 1, "--columns", "nope", "-o", "kept/old.csv")
    assert [path.read_text() for path in (cli.folder / "kept").iterdir()] == ["old"]


def test_a_front_too_long_to_list_is_exported_whole(cli):
    formulas = "[evaluator.formulas]\nt = 'p / d + floor(d / 4) * p'\narea = 'd'"
    space = "[space]\nd = [1, 2, 3, 4]\np = { from = 1, to = 70000 }"
    cli("run", cli.write("s.toml", f"[evaluator]\nproblem = ['p']\n{formulas}\n{space}"))
    for options, skipped in [([], 0), (["--limit", 209_997], 3)]:
        cli("export", 1, "--front", "--minimize", "t,area", "--columns", "d,p", "-o", "front.csv", *options)
        front = pd.read_csv(cli.folder / "front.csv")
        assert len(front.drop_duplicates()) == len(front) == 210_000 - skipped and set(front.d) == {1, 2, 3}
        assert front.p.max() == 70_000 - skipped // 3
