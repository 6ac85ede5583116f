import subprocess
import tarfile

import requests
import yaml
from conftest import BINARY, ROOT, THESIS, new_postgres, until


def assert_demo_works(cli, binary):
    server = cli.serve(command="demo", binary=binary)
    until(lambda: {sweep["status"] for sweep in requests.get(f"{server}/api/v1/sweeps").json()} == {"done"}, 300)
    assert "Kernel + tanh" in requests.get(f"{server}/api/v1/sweeps/1/chart.svg").text
    assert all(requests.get(f"{server}/{path}").ok for path in ("", "main.js", "vendor/echarts.min.js"))


def test_the_release_archive_runs_the_demo(cli):
    archive = subprocess.check_output([ROOT / "scripts/release", cli.folder, BINARY], text=True).strip()
    with tarfile.open(archive) as files:
        files.extractall(cli.folder, filter="data")
    assert_demo_works(cli, next(cli.folder.glob("socsweep-*/socsweep")))


def test_cargo_installs_from_git_and_runs_the_demo(cli):
    # Unoptimised, since what is in question is whether the repository holds all that the binary needs.
    options = ["--locked", "--debug", "--root", cli.folder, "--target-dir", ROOT / "target/install"]
    subprocess.run(
        ["cargo", "install", "--quiet", "--git", ROOT.as_uri(), "socsweep", *options], cwd=cli.folder, check=True
    )
    assert_demo_works(cli, cli.folder / "bin/socsweep")


def test_the_compose_file_is_valid_and_its_topology_works_as_processes(cli):
    config = [
        "docker-compose",
        "--file",
        ROOT / "docker-compose.yml",
        "--env-file",
        cli.folder / cli.write("empty.env", ""),
        "config",
    ]
    refusal = subprocess.run(config, env=cli.env, capture_output=True, text=True)
    assert refusal.returncode != 0 and "POSTGRES_PASSWORD" in refusal.stderr, "there is no default password"
    services = yaml.safe_load(subprocess.check_output(config, env={**cli.env, "POSTGRES_PASSWORD": "secret"}))[
        "services"
    ]
    assert all("healthcheck" in service for service in services.values())
    cli.env["SOCSWEEP_DATABASE"] = new_postgres()
    token = cli("token", "create", "admin", "--role", "write")
    command, *options = services["server"]["command"]
    server = cli.serve(*options, command=command)
    for _ in range(2):
        cli.start(*services["worker"]["command"])
    assert cli.json("--server", server, "--token", token, "submit", THESIS, "--wait")["rows"] == 1260
