"""Nothing is deleted, changed or opened to others unless someone asked for that."""

import sqlite3
from itertools import islice

import requests
from conftest import ANSWER, command_sweep, until


def test_restore_never_writes_to_its_source(cli):
    with sqlite3.connect(cli.folder / "other.db") as other:
        other.execute("CREATE TABLE recipes (name)")
    before = (cli.folder / "other.db").read_bytes()
    assert "socsweep" in cli.refused("restore", "other.db")
    assert (cli.folder / "other.db").read_bytes() == before

    cli("run", cli.write("s.toml", "workload = 'rprop'"))
    vault = cli.folder / "vault"
    vault.mkdir()
    cli("backup", vault / "copy.db")
    before = (vault / "copy.db").read_bytes()
    vault.chmod(0o555)
    cli("--database", "new.db", "restore", vault / "copy.db")
    assert {path.name: path.read_bytes() for path in vault.iterdir()} == {"copy.db": before}
    assert cli("--database", "new.db", "export", 1) == cli("export", 1)


def test_deleting_one_workloads_data_set_keeps_the_others(either):
    table = either.write("t.csv", "compute_units,total_s\n1,2\n")
    for workload in (["--workload", "rprop"], ["--workload", "hopencl"], []):
        either("import", table, *workload)
    api = f"{either.serve()}/api/v1"
    for gone, left in [("", {"rprop", "hopencl"}), ("rprop", {"hopencl"})]:
        assert requests.delete(f"{api}/measurements/default", params={"workload": gone}).status_code == 204
        assert {entry["workload"] for entry in requests.get(f"{api}/datasets").json()} == left


def test_revoking_the_last_token_ends_its_streams_and_opens_nothing(cli):
    headers = {"Authorization": f"Bearer {cli('token', 'create', 'alice')}"}
    cli("submit", cli.write("s.toml", "workload = 'rprop'\ntag = 'nobody'"))
    api = f"{cli.serve()}/api/v1"
    events = requests.get(f"{api}/sweeps/1/events", headers=headers, stream=True, timeout=60)
    pieces = events.iter_content(None)
    assert b"queued" in next(pieces)
    cli("token", "revoke", "alice")
    assert len(list(islice(pieces, 3))) < 3, "the stream ends, though its sweep does not"
    until(lambda: requests.get(f"{api}/sweeps", headers=headers).status_code == 401)
    for server in (api, f"{cli.serve()}/api/v1"):
        assert requests.delete(f"{server}/sweeps/1").status_code == 401
    assert requests.get(f"{cli.serve('--allow-unauthenticated')}/api/v1/sweeps").ok


def test_a_command_sees_no_secret_and_its_log_goes_with_its_sweep(cli):
    cli.env |= {"PGPASSWORD": "hush", "SOCSWEEP_TOKEN": "hush", "LM_LICENSE_FILE": "needed"}
    sweep = cli.write("s.toml", command_sweep(f"env; echo $x >> calls; {ANSWER}", 1))
    for run in (1, 2):
        cli("run", sweep)
        log = cli("export", run, "--columns", "log")
        assert "needed" in log and "hush" not in log

    def copies():
        cli("backup", "copy.db")
        count = (cli.folder / "copy.db").read_bytes().count(b"LM_LICENSE_FILE=needed")
        (cli.folder / "copy.db").unlink()
        return count

    assert copies() == 1
    cli("delete", 1)
    assert "needed" in cli("export", 2, "--columns", "log")
    cli("delete", 2)
    assert copies() == 0 and len(cli.json("cache", "list")) == 1
    cli("cache", "clear")
    cli("run", sweep)
    assert (cli.folder / "calls").read_text().split() == ["1", "1"]
