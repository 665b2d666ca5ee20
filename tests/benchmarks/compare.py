#!/usr/bin/env python3
"""Compares planc's CPU time and peak memory with Octomind's, hotl's and LangGraph's, and prints Markdown tables.

Usage: compare.py [compile] [run] [children] [git]. Without arguments it runs all four, which takes several minutes.
`git` compares worktrees and snapshots with plain git, and builds none of the other tools.
"""

import sys
from pathlib import Path

import against_git
import bench
import plans
from bench import Command, Cost, peer, write


def alternate(commands: list[Command], rounds: int = 5, times: int = 1, fresh: bool = True) -> list[Cost]:
    """Returns each command's median cost. The commands alternate, so that background load affects them equally."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        if fresh:
            bench.remove_dirs("state", "journal")
        for command, samples in zip(commands, costs, strict=True):
            samples.append(bench.measure(command, times))
    return [bench.median(samples) for samples in costs]


def report(work: str, name: str, ours: Cost, theirs: Cost) -> None:
    bench.row(work, ours, name, theirs, f"{theirs.milliseconds / ours.milliseconds:.1f}×")


def compile_plans(planc: Path) -> None:
    shapes = [("chain", plans.chain, "Octomind"), ("graph", plans.graph, "Octomind"), ("phases", plans.phases, "hotl")]
    sized = [(f"{shape}, {size:,} steps", make(size), name, 1) for shape, make, name in shapes for size in (1000, 7000)]
    everyday = [("everyday `steps` plan", plans.everyday_steps(), "Octomind", 100)]
    everyday += [("everyday `phases` plan", plans.everyday_phases(), "hotl", 100)]
    for work, plan, name, times in sized + everyday:
        path = write("plan.toml", plans.toml(plan))
        costs = alternate([[planc, "compile", path], [peer(name.lower()), path]], times=times)
        report(f"compile {work}", name, *costs)


def fan_out(planc: Path, size: int) -> tuple[Command, Command]:
    plan = write("fan.toml", plans.toml(plans.fan()))
    items = write("items.json", {"items": [f"item-{index}" for index in range(size)]})
    ours: Command = [planc, "run", plan, "--args", f"@{items}", "--max-agents", str(size)]
    return ours, [peer("hotl"), plan, items, "journal"]


def run_plans(planc: Path) -> None:
    replies: Command = ["--replies", write("replies.json", {"*": "ok"})]
    ours, theirs = fan_out(planc, 100000)
    report("fan-out of 100,000", "hotl", *alternate([ours + replies, theirs], rounds=1))
    ours, theirs = fan_out(planc, 10000)
    langgraph: Command = [bench.build_python(), bench.HERE / "langgraph_fan.py", "10000", "checkpoints.sqlite"]
    report("fan-out of 10,000", "LangGraph", *alternate([ours + replies, langgraph], rounds=1))
    report("fan-out of 10,000", "hotl", *alternate([ours + replies, theirs]))
    # When hotl runs again with its journal in place, it answers every call from the journal.
    report("replay 10,000 calls", "hotl", *alternate([[planc, "replay", "last"], theirs], fresh=False))
    report("resume after 10,000 calls", "hotl", *alternate([[planc, "resume", "last", *replies], theirs], fresh=False))


def run_children(planc: Path) -> None:
    ours, theirs = fan_out(planc, 1000)
    commands: list[Command] = [
        [*ours, "--agent-command", "/bin/cat"],
        [*theirs, "/bin/cat"],
        [peer("spawn"), "1000", "/bin/cat"],
    ]
    planc_cost, hotl_cost, bare = alternate(commands, rounds=9)
    report("1,000 calls to a child process", "hotl", planc_cost, hotl_cost)
    report("the same", "a bare spawn", planc_cost, bare)


def main() -> None:
    planc = bench.build_planc()
    peers = {"compile": compile_plans, "run": run_plans, "children": run_children}
    wanted = sys.argv[1:] or [*peers, "git"]
    if parts := [part for word, part in peers.items() if word in wanted]:
        bench.build_peers()
        bench.reset_scratch()
        bench.heading("work", "planc", "peer", "its cost", "planc is faster by")
        for part in parts:
            part(planc)
    if "git" in wanted:
        against_git.compare(planc)


if __name__ == "__main__":
    main()
