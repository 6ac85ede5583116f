"""The Verilog MMU through `bench trace` and `emit`, beside the fast model."""

import random
import subprocess

import pytest
from conftest import numbers


def write_trace(cli, count=250):
    """Runs of reads and writes, atomics and jumps, in two regions of a 64-bit address space."""
    draw, lines, address = random.Random(5), [], 0
    for _ in range(count):
        address = draw.choice(
            [address + 4] * 4 + [0x7FFC_0000_0000 + 4 * draw.randrange(3000), draw.randrange(1 << 25)]
        )
        operation = draw.choice(["read"] * 12 + ["write"] * 3 + ["atomic"])
        lines.append(f"{operation},{address},{draw.choice([4, 4, 4, 4, 8, 200] if operation == 'read' else [4])}\n")
    return cli.write("t.csv", "op,address,size\n" + "".join(lines))


def test_a_measured_sweep_of_the_verilog_agrees_with_the_model(cli):
    space = f"""[space]\nfile = '{write_trace(cli)}'\n'tlb_bytes, cache_bytes' = [[64, 0], [512, 128]]
'mmu_pipelined, lsu' = [[false, 'static_burst'], [false, 'dynamic_burst'], [true, 'basic'], [true, 'static_burst'], [true, 'dynamic_burst']]"""
    sweep = cli("submit", cli.write("m.toml", f"workload = 'trace'\nmode = 'measure'\n{space}"))
    cli.start("worker")
    cli("status", sweep, "--wait")
    hardware, model = (
        cli.rows("export", sweep),
        cli.rows("run", cli.write("s.toml", f"workload = 'trace'\n{space}"), "-o", "-"),
    )
    assert [row["basis"] for row in hardware] == ["estimated"] * 10
    assert {(row["basis"], row["resource_basis"]) for row in model} == {("assumed", "estimated")}
    for name in ("tlb_hit_rate", "cache_hit_rate", "words"):
        assert numbers(model, name) == numbers(hardware, name)
    assert numbers(model, "cycles") == pytest.approx(numbers(hardware, "cycles"), rel=0.05)


def test_both_simulators_agree_and_the_port_matters(cli):
    design = ["bench", "trace", f"file={write_trace(cli, 60)}", "tlb_bytes=0"]
    icarus, slow = cli.json(*design), cli.json(*design, "latency_cycles=60")
    cli.env["SOCSWEEP_SIMULATOR"] = "verilator"
    assert cli.json(*design) == icarus and 1.7 < slow["cycles"] / icarus["cycles"] < 2
    cli.write("d.toml", "name = 'slow'\nextends = 'de1-soc'\nport.latency_cycles = 60")
    assert cli.json("eval", *design[1:], "--device", "d.toml")["cycles"] == pytest.approx(slow["cycles"], rel=0.02)
    assert "direct-mapped" in cli.refused(*design, "cache_ways=2")
    assert "line 2" in cli.refused("bench", "trace", "file=" + cli.write("bad.din", "0 10\n0 xyz\n"))


def test_the_baselines_pay_for_scattered_addresses_too(cli):
    def cycles(order, memory):
        cli.write("t.csv", "address\n" + "".join(f"{4 * word}\n" for word in order))
        return cli.json("eval", "trace", "file=t.csv", f"memory={memory}")["cycles"]

    scattered = random.Random(1).sample(range(20_000), 20_000)
    for memory in ("copy", "shared"):
        assert 10 * cycles(range(20_000), memory) < cycles(scattered, memory) <= cycles(scattered, "svm")


@pytest.mark.parametrize("workload", ["rprop", "kdtree", "trace"])
def test_the_emitted_mmu_is_the_chosen_one_and_passes_its_test_bench(cli, workload):
    own = {"rprop": "block_size=4", "kdtree": "points=100", "trace": f"file={write_trace(cli)}"}[workload]
    cli("emit", workload, own, "memory=svm", "lsu=static_burst", "tlb_bytes=128", "cache_bytes=0", "-o", "out")
    for name in ("svm_bridge.v", "svm_bridge_tb.v"):
        text = (cli.folder / "out" / name).read_text()
        assert all(f"parameter {setting}," in text for setting in ("LSU = 1", "TLB_BYTES = 128", "CACHE_BYTES = 0"))
    assert "PASS" in subprocess.check_output([cli.folder / "out/simulate.sh"], text=True)
    subprocess.run(["shellcheck", cli.folder / "out/simulate.sh"], check=True)
    assert (cli.folder / "out/multiply.cl").exists() == (workload == "rprop")


def test_a_device_that_names_a_retired_figure_loads_with_a_note(cli):
    cli.write("d.toml", "name = 'old'\nextends = 'de1-soc'\nmmu.bridge_alms = 9999\nport.lock_cycles = 3")
    evaluated = cli.attempt("eval", "kdtree", "points=100", "--device", "d.toml", "--json")
    assert "mmu.bridge_alms" in evaluated.stderr and evaluated.stdout.strip() == cli(
        "eval", "kdtree", "points=100", "--json"
    )
    swept = cli.attempt("run", cli.write("s.toml", "workload = 'kdtree'\ndevice = 'd.toml'\nspace.points = 100"))
    assert swept.returncode == 0 and "no longer used" in swept.stderr


def test_a_claim_that_set_a_constant_never_holds(cli):
    lines = [line for line in cli("validate").splitlines() if "sets a constant" in line]
    assert lines and not any("holds" in line for line in lines)
