import json
import os
import subprocess
from xml.etree import ElementTree

import numpy as np
import pyopencl
import pytest
from conftest import ROOT, until
from sklearn.datasets import load_digits

SPACE = "[space]\nvariant = ['arm', 'kernel']\npatterns = [64, 256]\nhidden1 = 8\nhidden2 = 8\nepochs = 3"


def prebuild(source, target):
    """Has PoCL compile a kernel, as `aoc` would for a board."""
    program = pyopencl.Program(pyopencl.create_some_context(interactive=False), source.read_text()).build(
        cache_dir=False
    )
    target.write_bytes(program.binaries[0])


def test_measured_sweeps_go_to_able_workers_and_share_a_chart_with_the_model(cli):
    measured = cli(
        "submit", cli.write("m.toml", f"workload = 'rprop'\nmode = 'measure'\n{SPACE}\n[measure]\nrepeats = 3")
    )
    (cli.folder / "no-runtimes").mkdir()
    cli.env["OCL_ICD_VENDORS"] = str(cli.folder / "no-runtimes")
    assert "apt install pocl-opencl-icd" in cli.refused("bench", "rprop", status=1)
    cli.start("worker")
    modelled = cli.json("submit", cli.write("s.toml", f"workload = 'rprop'\n{SPACE}"), "--wait")["id"]
    assert cli.json("status", measured)["status"] == "queued"
    del cli.env["OCL_ICD_VENDORS"]
    cli.start("worker")
    until(lambda: cli.json("status", measured)["status"] == "done")
    for row in cli.rows("export", measured):
        assert float(row["total_s_min"]) <= float(row["total_s"]) <= float(row["total_s_max"])
        assert row["basis"] == "measured" and row["host"] and bool(row["opencl_device"]) == (row["variant"] == "kernel")
    chart = json.loads(cli("plot", modelled, "--with", measured, "--format", "json"))
    counts = [(len(series["points"]), len(series["measured"])) for series in chart["series"]]
    assert counts == [(2, 0), (2, 0), (0, 2), (0, 2)]
    assert cli.json("calibrate", "rprop", "--name", "here", "--sweep", measured)["measurements"] == 4


def test_a_measured_sweep_loads_each_designs_prebuilt_kernel(cli):
    for block in (4, 8):
        cli("emit", "rprop", "variant=kernel", f"block_size={block}", "work_items=2", "--output", f"b{block}")
        prebuild(cli.folder / f"b{block}/multiply.cl", cli.folder / f"b{block}/multiply.aocx")
    space = SPACE.replace("['arm', 'kernel']", "'kernel'\nblock_size = [4, 8]\nwork_items = 2")
    text = (
        f"workload = 'rprop'\nmode = 'measure'\n{space}\n[measure]\nrepeats = 1\naocx = 'b{{block_size}}/multiply.aocx'"
    )
    assert [row["fits"] for row in cli.rows("run", cli.write("m.toml", text), "-o", "-")] == ["true"] * 4
    assert "built for block size 4" in cli.attempt("run", cli.write("m.toml", text.replace("{block_size}", "4"))).stderr
    cli.env["OPENCL_DYLIB_PATH"] = "libabsent.so"
    assert "libabsent.so: cannot open" in cli.refused("bench", "rprop", status=1)


def test_rprop_trains_on_the_users_table(cli):
    data = cli.write("xor.csv", "a;b;xor\n0;0;0\n0;1;1\n1;0;1\n1;1;0\n")
    row = cli.json("bench", "rprop", "variant=arm", "hidden1=4", "hidden2=4", "--data", data)
    assert (row["patterns"], row["inputs"]) == (4, 2) and row["last_error"] < 1e-3


def test_the_autoencoder_learns_real_digits_in_the_cifar_format(cli):
    # The UCI handwritten digits of Alpaydin and Kaynak, as scikit-learn ships them, enlarged to 32 by 32 by 3.
    digits = load_digits()
    pixels = np.tile(np.kron(digits.images * 15, np.ones((4, 4))).reshape(-1, 1024), 3)
    np.column_stack([digits.target, pixels]).astype(np.uint8).tofile(cli.folder / "digits.bin")
    design = [
        "hidden1=48",
        "hidden2=32",
        "epochs1=60",
        "epochs2=60",
        "batch=16",
        "classifier_epochs=1500",
        "learning_rate=0.05",
    ]
    row = cli.json("bench", "autoencoder", *design, "--data", "digits.bin", "--repeats", 1, "--warmup", 0)
    assert row["last_error"] < row["first_error"] / 2 and row["accuracy"] > 0.7
    assert "CIFAR-10" in cli.refused("bench", "autoencoder", "--data", cli.write("short.bin", "x" * 5000))


@pytest.mark.parametrize(
    ("usual", "on_device"),
    [
        ("rprop patterns=1001 hidden1=70 hidden2=9 outputs=2 epochs=12 variant=arm", "variant=kernel"),
        ("rprop patterns=2003 inputs=1 hidden1=130 hidden2=3 outputs=5 epochs=12 variant=arm", "variant=kernel"),
        ("autoencoder inputs=300 hidden1=70 hidden2=9 batch=70 learning_rate=0.5 engine=native", "engine=opencl"),
    ],
)
def test_resident_training_reaches_the_native_error(cli, usual, on_device):
    *design, native = usual.split()
    once = ["--repeats", 1, "--warmup", 0]
    wanted, copying, found = (
        cli.json("bench", *design, *own, *once) for own in ([native], [on_device], [on_device, "resident=true"])
    )
    assert found["last_error"] < 0.9 * found["first_error"] and found["bytes_copied"] < copying["bytes_copied"] / 3
    assert found["first_error"] == pytest.approx(wanted["first_error"], rel=1e-5)
    assert found["last_error"] == pytest.approx(wanted["last_error"], rel=1e-3)
    assert found.get("accuracy") == pytest.approx(wanted.get("accuracy"), abs=0.02)


def test_an_emitted_design_is_complete(cli):
    cli("emit", "rprop", "block_size=8", "work_items=2", "--output", "design")
    folder = cli.folder / "design"
    library = ElementTree.parse(folder / "tanh_core.xml")
    assert all((folder / file.get("name")).exists() for file in library.iter("FILE"))
    assert all(f" {port.get('port')}" in (folder / "tanh_core.v").read_text() for port in library.find(".//INTERFACE"))
    subprocess.run(["shellcheck", "build.sh"], cwd=folder, check=True)
    # Without the vendor's compiler, Clang checks the kernel as that compiler would see it.
    check = ["clang", "-fsyntax-only", "-Wno-unknown-attributes", "-DINTELFPGA_CL", "multiply.cl", "tanh_core_model.cl"]
    subprocess.run(check, cwd=folder, check=True)
    assert "#define BLOCK_SIZE 8" in (folder / "multiply.cl").read_text() and os.access(folder / "build.sh", os.X_OK)
    assert "DSP" in cli.refused("emit", "rprop", "block_size=16", "work_items=16", "--output", "large")


@pytest.mark.compiles
def test_the_armv7_binary_runs_and_its_output_imports(cli):
    bundle = subprocess.check_output([ROOT / "scripts/bundle-armv7"], text=True).strip()
    design = ["rprop", "variant=arm", "native=plain,tuned", "patterns=32", "hidden1=4", "hidden2=4", "epochs=5"]
    # With no ARM libraries but its own, and on the kernel of the DE1-SoC's stock image.
    board = {**os.environ, "SOCSWEEP_EMULATOR": "qemu-arm", "QEMU_LD_PREFIX": str(cli.folder), "QEMU_UNAME": "3.13.0"}
    output = subprocess.check_output([f"{bundle}/socsweep-bench", *design], text=True, env=board)
    # A runtime that lacks a library of its own is found under Intel's name, and the cause is given.
    compiler = ["arm-linux-gnueabihf-gcc", "-shared", "-xc", "/dev/null", "-Wl,--no-as-needed", "-L.", "-o"]
    for rest in (["libmmd.so"], ["libalteracl.so", "-lmmd"]):
        subprocess.run([*compiler, *rest], cwd=cli.folder, check=True)
    (cli.folder / "libmmd.so").unlink()
    board["LD_LIBRARY_PATH"] = str(cli.folder)
    assert (
        "libmmd.so"
        in subprocess.run([f"{bundle}/socsweep-bench", "rprop"], env=board, capture_output=True, text=True).stderr
    )
    rows = cli.json("import", cli.write("board.csv", output), "--workload", "rprop")
    here = cli.json("bench", *design[:2], *design[3:])
    assert len(rows) == 2 and all(
        "arm)" in row["host"] and abs(row["last_error"] - here["last_error"]) < 1e-4 for row in rows
    )
