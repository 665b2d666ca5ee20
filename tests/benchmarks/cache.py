#!/usr/bin/env python3
"""Audits the same files repeatedly with `cache`, and prints the calls and the time of each run as a Markdown table."""

import json

import bench
from bench import SCRATCH, write

PLANC = bench.build_planc()
CHECK = {"name": "check", "agent": "explore", "prompt": "Audit {{item}}", "cache": ["src/{{item}}", "Cargo.toml"]}
PLAN = {"name": "audit", "args": {"files": "array"}, "steps": [{"name": "files", "each": "args.files", "run": [CHECK]}]}


def audit(name: str, size: int, *flags: str) -> None:
    options = ["--args", "@args.json", "--agent-command", "cat", "--max-agents", str(size), *flags]
    cost = bench.measure([PLANC, "run", "plan.json", *options])
    newest = max((SCRATCH / "state" / "runs").glob("*/result.json"), key=lambda path: path.stat().st_mtime_ns)
    bench.row(name, f"{size:,}", f"{json.loads(newest.read_text())['calls']:,}", cost)


def main() -> None:
    bench.build_peers()
    bench.heading("run", "files", "calls", "cost")
    for size in (300, 3000):
        bench.reset_scratch()
        files = [f"{number}.rs" for number in range(size)]
        for file in files:
            write(f"src/{file}", f"// {file}\n" * 1000)
        write("Cargo.toml", "[package]\n")
        write("plan.json", PLAN)
        write("args.json", {"files": files})
        audit("with --no-cache", size, "--no-cache")
        audit("first", size)
        for file in files[:5]:
            write(f"src/{file}", "// edited\n")
        audit("after 5 files changed", size)


if __name__ == "__main__":
    main()
