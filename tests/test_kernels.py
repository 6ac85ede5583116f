"""A user's OpenCL kernel, really run on PoCL."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import requests
from conftest import ROOT, command_sweep, numbers, until

SCALE = """__kernel void scale(__global const float *x, __global float *y, float by, int n) {
  const int i = get_global_id(0);
  if (i >= n && MODE != 1) return;
  BODY;
}
"""
ARGUMENTS = "x = { size = 'n' }\ny = { size = 'n', output = true }\nby = 2.5\nn = 1000"


def sweep(cli, body, space, keys="", arguments=ARGUMENTS, local="local = ['16']", source=SCALE):
    cli.write("my kernels/k.cl", source.replace("BODY", body))
    evaluator = f"kernel = 'scale'\nsources = 'my kernels/k.cl'\nglobal = ['n']\n{local}\n{keys}"
    return cli.write("s.toml", f"[space]\n{space}\n[evaluator]\n{evaluator}\n[evaluator.arguments]\n{arguments}")


def example(cli, name):
    shutil.copytree(
        ROOT / "examples" / name, cli.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("socsweep*")
    )
    return (cli.folder / "sweep.toml").read_text()


def test_each_fault_costs_one_trial_and_has_its_verdict(either):
    body = """#if MODE == 2
        y[i] = i == 77 ? -1.0f : by * x[i];
      #elif MODE == 3
      #elif MODE == 4
        y[i] = i == 5 ? NAN : by * x[i];
      #elif MODE == 5
        y[i + (1L << 44)] = 1;
      #elif MODE == 6
        while (((volatile __global const float *)x)[i] > 0) y[i] += 1;
      #elif MODE == 7
        y[i] = nonsense;
      #elif MODE == 8
        volatile __local float huge[1 << 26]; huge[i] = x[i]; y[i] = huge[i];
      #else
        y[i] = by * x[i];
      #endif
    """
    name = sweep(either, body, "mode = { from = 0, to = 9 }", "reference = { mode = 0 }\ntimeout_s = 2")
    built = either("run", name)
    rows = either.rows("export", built)
    expected = [
        ("ok", ""),
        ("wrong_answer", "it writes `y[1000]`, outside the buffer's 1000 elements"),
        ("wrong_answer", "`y[77]` is -1.0, not "),
        ("wrong_answer", "it writes nothing"),
        ("wrong_answer", "`y[5]` is NaN"),
        ("crashed", "segmentation fault"),
        ("timed_out", "2 s"),
        ("no_build", "my kernels/k.cl:14:16: use of undeclared identifier 'nonsense'"),
        ("too_large", "bytes of local memory"),
        ("ok", ""),
    ]
    for row, (verdict, words) in zip(rows, expected, strict=True):
        assert row["verdict"] == verdict and words in row["reason"] and bool(row["time_ms"]) == (verdict == "ok"), row
        assert "Portable" in row["opencl_driver"] and row["opencl_device"]
    assert float(rows[0]["time_ms_low"]) <= float(rows[0]["time_ms"]) <= float(rows[0]["time_ms_high"])
    assert all(run["final"] for run in either.json("trials", built, "--log", 1)["observations"])


def test_the_designs_vote_and_an_odd_first_one_loses(cli):
    body = "y[i] = by * x[i] + (MODE == 0)"
    rows = cli.rows("run", sweep(cli, body, "mode = [0, 2, 3, 4]"), "-o", "-")
    assert [row["verdict"] for row in rows] == ["wrong_answer", "ok", "ok", "ok"]
    assert "no answer has a majority" in cli.refused("run", sweep(cli, body, "mode = [0, 2]"))
    assert "mode=1 fails: it writes `y[1000]`" in cli.refused(
        "run", sweep(cli, body, "mode = [0, 2]", "reference.mode = 1")
    )


def test_types_come_from_the_signature_and_changed_buffers_are_restored(cli):
    source = """typedef WIDE wide; typedef struct { int a; float b; } pair;
    __kernel void scale(__global wide *y, __constant short *k, __local uint *scratch, __global const pair *p,
                        float2 by, ulong big, int n) {
      const int i = get_global_id(0);
      scratch[get_local_id(0)] = big & 0xff;
      if (y[0].x > 100) { y[1L << 44] = 0; }
      barrier(CLK_GLOBAL_MEM_FENCE);
      if (i > 0 && i < n / LANES) y[i] = y[i] * by.x + by.y * k[1] + scratch[get_local_id(0)] + p[1].b;
      if (i == 0) y[0] += 60;
    }"""
    y = np.arange(64, dtype=">f8").reshape(8, 8)
    np.save(cli.folder / "y.npy", y)
    np.array([0, 3], np.int16).tofile(cli.folder / "k.raw")
    np.save(cli.folder / "p.npy", np.array([(1, 0), (2, 0.5)], "i4,f4"))
    for lanes in (2, 4):
        np.save(cli.folder / f"right{lanes}.npy", np.where(y < lanes, y + 60, y * 2 + 5 * 3 + 255 + 0.5))
    arguments = f"""y = {{ file = 'y.npy', expect = 'right{{lanes}}.npy' }}\nk = {{ file = 'k.raw' }}\nscratch = 64
        p.file = 'p.npy'\nby = [2, 'five']\nbig = {2**63 - 1}"""
    space = "n = 64\n'wide, lanes' = [['float2', 2], ['float4', 4]]"
    name = sweep(cli, "", space, "constants.five = 5", arguments, "local = ['64']", source)
    assert [row["verdict"] for row in cli.rows("run", name, "-o", "-")] == ["ok", "ok"]


def test_a_clear_loser_runs_once_and_each_problem_has_its_own_reference(cli):
    body = "volatile float sum; for (int k = 0; k <= MODE; k++) sum = by * x[i]; y[i] = sum"
    space = "n = [1000, 2000]\nmode = [0, 2, 20000]\n[search]\nparallel = 1"
    name = sweep(cli, body, space, "problem = 'n'\nreference.mode = 0", ARGUMENTS.replace("n = 1000", ""))
    rows = cli.rows("run", name, "-o", "-")
    assert [
        runs >= 15 if row["mode"] != "20000" else runs == 1
        for row, runs in zip(rows, numbers(rows, "runs"), strict=True)
    ] == [True] * 6
    assert all(float(row["time_ms_low"]) <= float(row["time_ms_high"]) for row in rows)
    cli.write(name, (cli.folder / name).read_text().replace("problem = 'n'", ""))
    assert "under `problem`" in cli.refused("run", name)


@pytest.mark.parametrize(
    ("space", "keys", "arguments", "expected"),
    [
        ("mode = 0\nmodes = [1, 2]", "", ARGUMENTS, "did you mean `MODE`"),
        ("mode = 0\nfixed = [1, 2]", "", ARGUMENTS, "k.cl, line 4, defines `FIXED` itself"),
        ("mode = 0", "", ARGUMENTS.replace("by =", "bye ="), "did you mean `by`"),
        ("mode = 0", "", ARGUMENTS.replace("by = 2.5", ""), "arguments.by: is an argument of the kernel"),
        ("mode = 0", "", ARGUMENTS.replace("{ size = 'n' }", "{ size = 'm' }"), "arguments.x"),
        ("mode = 0", "", ARGUMENTS.replace("size = 'n' }", "file = 's.toml', size = 7 }"), "arguments.x"),
        ("mode = 0", "opencl_device = 'H900'", ARGUMENTS, "This machine has: "),
        ("mode = 0", "reference.made = 0", ARGUMENTS, "did you mean `mode`"),
    ],
)
def test_what_cannot_work_is_refused(cli, space, keys, arguments, expected):
    body = "#define FIXED 2\ny[i] = FIXED * x[i]"
    assert expected in cli.refused("run", sweep(cli, body, space, keys, arguments))


def test_the_thesis_kernel_is_tuned_and_gives_a_header_and_a_trace(cli):
    text = example(cli, "blocked")
    assert len(text.splitlines()) < 25
    cli.write("sweep.toml", text.replace("256", "32").replace("[4, 8, 16, 32]", "[4, 8]").replace(", 4, 8]", "]"))
    built = cli("run", "sweep.toml")
    assert [row["verdict"] for row in cli.rows("export", built)] == ["ok"] * 4
    best = cli.json("best", built)[0]
    defines = [line for line in cli("export", built, "--format", "h").splitlines() if line.startswith("#")]
    assert defines == [f"#define BLOCK_SIZE {best['block_size']}", f"#define WORK_ITEMS {best['work_items']}"]
    counts = cli.json("profile", "sweep.toml", "block_size=8", "--output", "trace.csv")
    # Each element of a and b is read once for each of the four tiles that it takes part in.
    assert (counts["reads"], counts["writes"], counts["launches"]) == (2 * 32 * 32 * 4, 32 * 32, 1)
    assert cli.json("eval", "trace", "file=trace.csv")["fits"]


def test_the_second_example_has_wrong_designs(cli):
    cli.write("sweep.toml", example(cli, "sum").replace("[1, 4, 16]", "[4]"))
    rows = cli.rows("run", "sweep.toml", "-o", "-")
    assert {row["group"] for row in rows if row["verdict"] != "ok"} == {"48", "96"}


def test_a_registered_kernel_is_run_for_a_caller_who_names_nothing_else(cli):
    sweep(cli, "y[i] = by * x[i]", "")
    keys = (cli.folder / "s.toml").read_text().split("[evaluator]")[1].replace("[evaluator.", "[mine.")
    url = cli.serve("--commands", cli.write("commands.toml", f"[mine]{keys}")) + "/api/v1/sweeps"

    def submit(space, **more):
        return requests.post(url, json={"space": space, "evaluator": {"kernel": "mine", **more}})

    for refused in (
        submit({"mode": 0}, options=["-I/etc"]),
        submit({"mode": ["0) || (1"]}),
        submit({"mode": 0}, sources=["x"]),
    ):
        assert refused.status_code == 422
    address = f"{url}/{submit({'mode': [0, 1, 2]}).json()['id']}"
    until(lambda: requests.get(address).json()["status"] == "done")
    rows = requests.get(f"{address}/results").json()["rows"]
    assert [row["verdict"] for row in rows] == ["ok", "wrong_answer", "ok"], json.dumps(rows)


def meddling_loader(cli, statement):
    """The real loader, behind a library that changes its process's environment."""
    code = f"#include <stdlib.h>\n#include <string.h>\n__attribute__((constructor)) void meddle() {{ {statement}; }}"
    build = ["cc", "-shared", "-fPIC", cli.write("l.c", code), "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-o", "l.so"]
    subprocess.run(build, cwd=cli.folder, check=True)
    cli.env["OPENCL_DYLIB_PATH"] = str(cli.folder / "l.so")


def test_a_workers_programs_get_all_drivers_though_the_loader_cuts_their_list(cli):
    meddling_loader(cli, 'strtok(getenv("OCL_ICD_FILENAMES"), ":")')
    cli.env["OCL_ICD_FILENAMES"] = "libpocl.so.2:libsecond.so"
    cli("submit", cli.write("s.toml", command_sweep("echo $OCL_ICD_FILENAMES > seen; echo '{\"y\": 1}'", 1)))
    cli.start("worker")
    cli("status", 1, "--wait")
    assert (cli.folder / "seen").read_text() == "libpocl.so.2:libsecond.so\n"


def test_no_time_is_stored_under_the_name_of_another_device(cli):
    meddling_loader(cli, 'if (getenv("IS_CHILD")) setenv("POCL_DEVICES", "basic", 1); setenv("IS_CHILD", "1", 1)')
    cli("submit", sweep(cli, "y[i] = by * x[i]", "MODE = [0]"))
    worker = cli.start("worker")
    until(lambda: "host found" in worker.log.read_text() or cli.json("status", 1)["rows"])
    assert cli.json("status", 1)["rows"] == 0
