"""Reads a design as JSON, and answers with its Cyclone V area from Yosys and its error from Icarus Verilog."""

import json
import math
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

RTL = Path(__file__).resolve().parent.parent.parent / "bench/rtl"


def area(parameters: dict[str, int], folder: Path) -> dict[str, int]:
    settings = " ".join(f"-set {name} {value}" for name, value in parameters.items())
    script = (
        f"read_verilog tanh_core.v; chparam {settings} tanh_core; "
        "synth_intel_alm -family cyclonev -nodsp -nobram -nolutram -noiopad -top tanh_core; write_json netlist.json"
    )
    subprocess.run(["yosys", "-q", "-p", script], cwd=folder, check=True, stdout=sys.stderr)
    netlist = json.loads((folder / "netlist.json").read_text())
    cells = [cell["type"] for cell in netlist["modules"]["tanh_core"]["cells"].values()]
    luts, wide, registers = sum("ALUT" in c for c in cells), cells.count("MISTRAL_ALUT6"), cells.count("MISTRAL_FF")
    # Yosys does not pack. At best an ALM holds one six-input function or two smaller ones, and four registers.
    alms = max(wide + math.ceil((luts - wide) / 2), math.ceil(registers / 4))
    return {"aluts": luts, "registers": registers, "alms": alms}


def max_error(parameters: dict[str, int], folder: Path) -> float:
    inputs = [step / 997 for step in range(5000)]
    (folder / "in").write_text("".join(struct.pack(">f", x).hex() + "\n" for x in inputs))
    settings = [f"-Ptanh_core_tb.{name}={value}" for name, value in parameters.items()]
    for command in (
        ["iverilog", *settings, "-o", "sim", "tanh_core_tb.v", "tanh_core.v"],
        ["vvp", "sim", "+inputs=in", "+outputs=out"],
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
    outputs: list[float] = [
        struct.unpack(">f", bytes.fromhex(line))[0] for line in (folder / "out").read_text().split()
    ]
    return max(abs(y - math.tanh(x)) for x, y in zip(inputs, outputs, strict=True))


def main() -> None:
    parameters = {name.upper(): int(value) for name, value in json.load(sys.stdin).items()}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(RTL, Path(name) / "rtl"))
        print(
            json.dumps({**area(parameters, folder), "max_error": max_error(parameters, folder), "basis": "estimated"})
        )


if __name__ == "__main__":
    main()
