import http.client
import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from conftest import ROOT, THESIS, until

SWEEP = {"name": "small", "workload": "rprop", "space": {"variant": ["arm", "kernel"], "hidden1": [4, 8, 16]}}


def finished(api, spec):
    created = requests.post(f"{api}/sweeps", json=spec)
    assert created.status_code == 201, created.text
    url = f"{api}/sweeps/{created.json()['id']}"
    assert json.loads(requests.get(f"{url}/events").text.split("data:")[-1])["status"] == "done"
    return url


def test_a_sweep_through_the_api_and_the_remote_command_line(either):
    server = either.serve()
    url = finished(f"{server}/api/v1", SWEEP)
    page = requests.get(f"{url}/results", params={"sort": "-total_s", "limit": 2, "filter": "hidden1 < 16"}).json()
    assert page["total"] == 4 and [row["hidden1"] for row in page["rows"]] == [8, 4]
    assert (
        requests.get(f"{url}/results.csv").text.strip()
        == either("export", 1)
        == either("--server", server, "export", 1)
    )
    assert requests.get(f"{url}/chart.svg").text.strip() == either("plot", 1)
    assert requests.post(f"{url}/cancel").status_code == 409
    assert either.json("--server", server, "submit", THESIS, "--wait")["rows"] == 1260
    assert 'socsweep_sweeps{status="done"} 2' in requests.get(f"{server}/metrics").text
    assert [requests.delete(url).status_code, requests.get(url).status_code] == [204, 404]
    assert "kernel_tanh" in subprocess.check_output([sys.executable, ROOT / "examples/api.py", server], text=True)


def test_refusals_are_problems_that_name_the_field(cli):
    api = f"{cli.serve()}/api/v1"
    url = finished(api, SWEEP)
    for response, status, expected in [
        (requests.post(f"{api}/sweeps", json={**SWEEP, "space": {"hiden1": 4}}), 422, "space.hiden1"),
        (requests.post(f"{api}/sweeps", data='{"space": {"epochs": NaN}}'), 400, "epochs"),
        (requests.post(f"{api}/sweeps", data="[" * 100_000), 400, "body"),
        (requests.post(f"{api}/evaluate", json={"workload": "rprop", "parameters": {"epochs": 0}}), 422, "epochs"),
        (requests.get(f"{url}/results?limit=99999999"), 422, "limit"),
        (requests.get(f"{url}/results?limit=x"), 400, "limit"),
        (requests.get(f"{url}/chart.png?dpi=100000"), 422, "dpi"),
        (requests.get(f"{url}/results.csv?columns=nope"), 422, "columns"),
    ]:
        assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
        assert expected in response.json()["detail"]
    assert len(requests.get(f"{api}/sweeps").json()) == 1


def test_an_oversized_body_is_refused_before_it_is_sent(cli):
    connection = http.client.HTTPConnection(cli.serve().removeprefix("http://"))
    connection.request("POST", "/api/v1/sweeps", headers={"Content-Length": str(1 << 30)})
    assert connection.getresponse().status == 413


def test_a_caller_reaches_only_the_paths_and_commands_that_the_operator_named(cli):
    private = cli.folder / cli.write("private.din", "0 10\n")
    cli.write("traces/public.din", "0 10\n")
    cli.write("commands.toml", "[answer]\ncommand = ['echo', '{\"y\": 42}']")
    api = f"{cli.serve('--traces', 'traces', '--commands', 'commands.toml')}/api/v1"
    for spec in [
        {"workload": "trace", "space": {"file": str(private)}},
        {"workload": "trace", "space": {"FILE, lsu": [["../private.din", "basic"]]}},
        {"workload": "rprop", "device": str(ROOT / "model/devices/de1-soc.toml")},
        {"evaluator": {"table": str(ROOT / "model/data/hopencl-runs.csv"), "inputs": ["dma"]}},
        {"evaluator": {"command": ["touch", "ran"]}, "space": {"x": 1}},
        {"evaluator": {"command": "answer", "sources": [str(private)]}, "space": {"x": 1}},
    ]:
        assert requests.post(f"{api}/sweeps", json=spec).status_code == 422, spec
    assert requests.post(f"{api}/evaluate", json={"workload": "trace", "file": "public.din"}).json()["words"] == 1
    url = finished(api, {"evaluator": {"command": "answer"}, "space": {"x": 1}})
    assert requests.get(f"{url}/results").json()["rows"][0]["y"] == 42


def test_without_tokens_other_sites_are_kept_out(cli):
    server = cli.serve()
    for headers, status in [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Origin": server}, 201),
    ]:
        assert requests.post(f"{server}/api/v1/sweeps", json=SWEEP, headers=headers).status_code == status
    assert "--allow-unauthenticated" in cli.refused("serve", "--listen", "0.0.0.0:0")


def test_tokens_have_roles_and_are_stored_hashed(cli):
    reader, writer = (cli("token", "create", role, "--role", role) for role in ("read", "write"))
    server = cli.serve()
    url = f"{server}/api/v1/sweeps"
    for token, expected in [("", [401, 401]), ("wrong", [401, 401]), (reader, [200, 403]), (writer, [200, 201])]:
        headers = {"Authorization": f"Bearer {token}".strip()}
        assert [
            requests.get(url, headers=headers).status_code,
            requests.post(url, json=SWEEP, headers=headers).status_code,
        ] == expected
    assert len(cli.json("--server", server, "--token", reader, "list")) == 1
    assert writer not in "".join(sqlite3.connect(cli.folder / "socsweep.db").iterdump())
    for name in ("read", "write"):
        cli("token", "revoke", name)
    assert [requests.get(url).status_code, requests.get(f"{server}/readyz").status_code] == [401, 200]


def test_the_request_rate_is_limited(cli):
    url = f"{cli.serve('--rate-limit', 1)}/api/v1/devices"
    assert until(lambda: requests.get(url).status_code == 429)


def test_many_processes_share_one_database(either):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: either("submit", THESIS, "--idempotency-key", "once"), range(6)))) == 1
        either.start("worker")
        sweeps = list(pool.map(lambda _: either.json("submit", THESIS, "--wait"), range(6)))
    assert [sweep["rows"] for sweep in sweeps] == [1260] * 6


def test_schemathesis_finds_no_server_error_or_mismatch(cli):
    cli("run", THESIS)
    server = cli.serve("--workers", 0, "--rate-limit", 0)
    cli.write("schemathesis.toml", '[[operations]]\ninclude-method = "GET"\nparameters = { id = 1 }')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--seed", "1", "--max-examples", "15", "--phases", "examples,coverage,fuzzing"]
    # Deleting would take away the sweep that the other routes are tried on.
    options += ["--exclude-operation-id", "delete", "--suppress-health-check", "all"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server}/api/openapi.json", *options]
    done = subprocess.run(command, cwd=cli.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]
