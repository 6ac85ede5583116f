import gzip
import random
import subprocess

import cachesim

LINE_BYTES = 16


def reference(size, ways, addresses):
    """Hits and misses from pycachesim. A store allocates as a load does, so all accesses are replayed as loads."""
    memory, cache = cachesim.MainMemory(), cachesim.Cache("only", size // LINE_BYTES // ways, ways, LINE_BYTES, "LRU")
    memory.load_to(cache)
    memory.store_from(cache)
    cachesim.CacheSimulator(cache, memory).load(addresses, length=4)
    return cache.stats()["HIT_count"], cache.stats()["MISS_count"]


def test_hits_and_misses_equal_pycachesims(cli):
    draw, accesses, address = random.Random(1), [], 1 << 24
    for _ in range(20_000):
        address = draw.choice(
            [address + 4, address + 60, abs(address - 900), draw.randrange(1 << 14), draw.randrange(1 << 29)]
        )
        accesses.append((draw.choice("LS"), address, draw.choice([1, 4, 8, 56, 300])))
    (cli.folder / "t.gz").write_bytes(
        gzip.compress("".join(f" {op} {at:x},{size}\n" for op, at, size in accesses).encode())
    )
    space = "'tlb_bytes, cache_bytes' = [[64, 4096], [256, 256], [4096, 64]]\n'tlb_ways, cache_ways' = [[1, 1], [2, 4], [4, 2]]"
    rows = cli.rows("run", cli.write("s.toml", f"workload = 'trace'\n[space]\nfile = 't.gz'\n{space}"), "-o", "-")
    words = [4 * word for _, at, size in accesses for word in range(at // 4, (at + size - 1) // 4 + 1)]
    assert len(rows) == 9
    for row in rows:
        tlb, cache = (
            [int(row[f"{unit}_{key}"]) for key in ("bytes", "ways", "hits", "misses")] for unit in ("tlb", "cache")
        )
        levels = [reference(*tlb[:2], [(word >> bits) * 4 for word in words]) for bits in (20, 12)]
        assert tlb[2:] == [levels[0][0] + levels[1][0], levels[0][1] + levels[1][1]]
        assert tuple(cache[2:]) == reference(*cache[:2], words)


def test_a_real_lackey_trace_is_read(cli):
    subprocess.run(
        ["valgrind", "--tool=lackey", "--trace-mem=yes", "--log-file=t.log", "true"], cwd=cli.folder, check=True
    )
    small, large = (cli.json("eval", "trace", "file=t.log", f"cache_bytes={size}") for size in (128, 65536))
    assert (
        small["words"] > 10_000
        and small["cache_hit_rate"] < large["cache_hit_rate"]
        and small["total_s"] > large["total_s"]
    )


def test_faults_and_atomics_cost_time_and_bad_lines_are_numbered(cli):
    def row(operation, *parameters):
        return cli.json(
            "eval", "trace", "file=" + cli.write("t.csv", "op,address\n" + f"{operation},4096\n" * 50), *parameters
        )

    plain, atomic = row("read"), row("atomic")
    assert atomic["kernel_s"] > 5 * plain["kernel_s"] and atomic["alms"] > plain["alms"]
    assert row("read", "pages_resident=false")["host_s"] > plain["host_s"] == 0
    assert "line 3" in cli.refused("eval", "trace", "file=" + cli.write("bad.din", "0 10\n1 14\n0 xyz\n"))
