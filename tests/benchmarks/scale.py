#!/usr/bin/env python3
"""Times each of planc's interfaces on a small input and on one ten times as large, and prints a Markdown table.

Usage: scale.py [WORD]. With a word, it measures only the rows whose names contain it.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from typing import IO, Any

import bench
import plans
from bench import SCRATCH, Command, write

PLANC = bench.build_planc()

Work = Callable[[int], Command]
ROWS: list[tuple[str, int, Work]] = []


def timed(name: str, size: int) -> Callable[[Work], Work]:
    """Registers a function that prepares an input of a given size and returns the command to time."""

    def register(work: Work) -> Work:
        ROWS.append((name, size, work))
        return work

    return register


def planc(*words: str) -> Command:
    return [PLANC, *words]


def failing(*words: str) -> Command:
    return ["sh", "-c", '"$0" "$@"; test $? = 1', *planc(*words)]


def prepare(command: Command) -> None:
    subprocess.run(command, cwd=SCRATCH, env=bench.environment(), check=True, capture_output=True)


def as_toml(plan: plans.Table) -> str:
    return write("plan.toml", plans.toml(plan))


def fan_out(size: int) -> Command:
    items = write("items.json", {"items": [f"item-{index}" for index in range(size)]})
    replies = write("replies.json", {"*": "ok"})
    return planc("run", as_toml(plans.fan()), "--args", f"@{items}", "--max-agents", str(size), "--replies", replies)


def after_fan_out(*words: str) -> Work:
    def work(size: int) -> Command:
        prepare(fan_out(size))
        return planc(*words)

    return work


def run_chain(size: int, *flags: str) -> Command:
    return planc("run", as_toml(plans.chain(size)), "--input", "go", "--max-agents", str(size), *flags)


def mistyped(size: int) -> str:
    return write("plan.toml", plans.toml(plans.chain(size)).replace("role =", "roel ="))


def unknown_names(size: int) -> str:
    return write("plan.toml", plans.toml(plans.chain(size)).replace("{{s", "{{ss"))


timed("compile YAML, steps", 1000)(lambda size: planc("compile", write("plan.yaml", plans.yaml(plans.graph(size)))))
timed("compile JSON, steps", 1000)(lambda size: planc("compile", write("plan.json", plans.graph(size))))
timed("compile with 20 edges a step, steps", 500)(lambda size: planc("compile", as_toml(plans.graph(size, 19))))
timed("compile -o, steps", 1000)(lambda size: planc("compile", as_toml(plans.graph(size)), "-o", "plan.pbc"))
timed("compile, unknown names", 1000)(lambda size: failing("compile", unknown_names(size)))
timed("compile --fix, mistyped keys", 1000)(lambda size: planc("compile", "--fix", mistyped(size)))
for emit in ("summary", "bytecode", "mermaid", "svg"):

    def describe(size: int, emit: str = emit) -> Command:
        return planc("compile", as_toml(plans.graph(size)), "--emit", emit)

    timed(f"--emit {emit}, steps", 200)(describe)
timed("run --replies, steps", 1000)(lambda size: run_chain(size, "--replies", write("replies.json", {"*": "ok"})))
timed("run --simulate --optimize, steps", 1000)(lambda size: run_chain(size, "--simulate", "--optimize"))
timed("test --explore, steps in a graph", 100)(lambda size: planc("test", "--explore", as_toml(plans.graph(size))))
timed("show, calls", 1000)(after_fan_out("show", "last"))
timed("show --html, calls", 1000)(after_fan_out("show", "last", "--html", "run.html"))
timed("show --format otlp, calls", 1000)(after_fan_out("show", "last", "--format", "otlp"))
timed("show --format json, calls", 1000)(after_fan_out("show", "last", "--format", "json"))
timed("stats, calls", 1000)(after_fan_out("stats", "--simulated"))
timed("resume --plan, calls", 1000)(after_fan_out("resume", "last", "--plan", "plan.toml"))


DEPENDENCIES: dict[str, Callable[[int, int], range]] = {
    "in a chain": lambda index, size: range(index + 1, min(index + 2, size)),
    "in two levels": lambda index, size: range(1, size) if index == 0 else range(0),
    "with 50 dependencies each": lambda index, size: range(index + 1, min(index + 51, size)),
}
for shape, after in DEPENDENCIES.items():

    def ordered(size: int, after: Callable[[int, int], range] = after) -> Command:
        tasks = write("tasks.json", {"tasks": [{"id": n, "after": list(after(n, size))} for n in range(size)]})
        call = {"name": "do", "agent": "explore", "prompt": "Task {{item.id}}"}
        block = {"name": "tasks", "each": "args.tasks", "id": "item.id", "after": "item.after", "run": [call]}
        plan = write("plan.json", {"name": "ordered", "args": {"tasks": "array"}, "steps": [block]})
        replies = write("replies.json", {"*": "ok"})
        return planc("run", plan, "--args", f"@{tasks}", "--max-agents", str(size), "--replies", replies)

    timed(f"run --replies, items {shape}", 1000)(ordered)


@timed("compile with an assertion on every tenth, steps", 1000)
def assertions(size: int) -> Command:
    steps: list[plans.Table] = [{"name": f"s{index}", "command": "true"} for index in range(size)]
    edges: list[plans.Table] = []
    for index in range(size):
        if index % 10 == 9:
            steps[index]["assert"] = f"s{index - 1}.pass && fresh(s{index - 1})"
        following = f"s{index + 1}" if index + 1 < size else "$end"
        edges.append({"from": f"s{index}", "to": following, "when": f"s{index}.pass"})
        edges.append({"from": f"s{index}", "to": f"s{index // 10 * 10}"})
    plan = {"name": "proved", "entry": "s0", "max_transitions": 3 * size, "steps": steps, "edges": edges}
    return planc("compile", write("plan.json", plan))


@timed("compile 25 blocks deep, steps", 1000)
def deep(size: int) -> Command:
    steps: list[plans.Table] = plans.chain(size)["steps"]
    for depth in range(25):
        steps = [{"name": f"b{depth}", "loop": True, "max_iterations": 1, "exit_when": "iteration > 0", "run": steps}]
    return planc("compile", write("plan.json", {"name": "deep", "steps": steps}), "-o", "plan.pbc")


@timed("run of 3 calls, KB a reply", 1000)
def large_replies(size: int) -> Command:
    return run_chain(3, "--agent-command", f"cat >/dev/null; yes 'a line of a reply' | head -c {size}000")


@timed("a loop in a template, elements", 10_000)
def template_loop(size: int) -> Command:
    rows = write("rows.json", {"rows": [{"name": f"row-{index}", "open": index % 2} for index in range(size)]})
    body = "{{loop.index}} of {{ len(args.rows) }}: {{row.name}}{% if row.open %} is open{% endif %}\n"
    step = {"name": "list", "command": "wc -l", "stdin": "{% for row in unique(args.rows) %}" + body + "{% endfor %}"}
    return planc("run", write("plan.json", {"name": "rows", "steps": [step]}), "--args", f"@{rows}")


@timed("test, cases", 100)
def cases(size: int) -> Command:
    replies = {"judge": ["Mend this.", "VERDICT: APPROVED"], "*": "ok"}
    listed = [{"name": f"case {index}", "input": f"request {index}", "replies": replies} for index in range(size)]
    prepare(
        planc("test", "--update", write("plan.test.json", {"plan": as_toml(plans.everyday_steps()), "cases": listed}))
    )
    return planc("test", "plan.test.json")


def copy_first_run(size: int) -> None:
    first = next(path for path in (SCRATCH / "state" / "runs").iterdir() if path.is_dir())
    for index in range(size - 1):
        shutil.copytree(first, first.with_name(f"20000101-{index:06}-0000"))


def over_runs(*words: str) -> Work:
    """Returns the work of a command that reads many runs of 8 calls each."""

    def work(size: int) -> Command:
        prepare(fan_out(8))
        copy_first_run(size)
        return planc(*words)

    return work


timed("runs, runs", 1000)(over_runs("runs"))
timed("runs --plan FILE --status --since, runs", 1000)(
    over_runs("runs", "--plan", "plan.toml", "--status", "done", "--since", "1d")
)
timed("stats, runs", 1000)(over_runs("stats", "--simulated"))
timed("stats --by version, runs", 1000)(over_runs("stats", "--simulated", "--by", "version"))


@timed("3 items in worktrees, files in the repository", 2000)
def worktrees(size: int) -> Command:
    write(".gitignore", "state\n")
    for index in range(size):
        write(f"src/{index % 100}/{index}.txt", f"file {index}\n")
    prepare(["git", "add", "."])
    prepare(["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-m", "Files"])
    edit = {"name": "edit", "command": ["touch", "new-{{item}}"]}
    items = {"name": "items", "each": "3", "isolation": "worktree", "run": [edit]}
    return planc("run", write("plan.json", {"name": "trees", "steps": [items]}))


@timed("MCP check, steps", 1000)
def mcp(size: int) -> Command:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "0"}}
    check = {"name": "workflow", "arguments": {"action": "check", "plan": plans.chain(size), "input": "go"}}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": check},
    ]
    write("calls", "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages))
    # The server's stdin stays open until the answer has come.
    client = "head -n 2 | grep -q Worst; found=$?; : >answered; exit $found"
    script = f'mkfifo answered; cat calls answered | "$0" mcp | ({client})'
    return ["sh", "-c", script, PLANC]


def send(stream: IO[bytes], message: dict[str, object]) -> None:
    body = json.dumps({"jsonrpc": "2.0"} | message).encode()
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()


def receive(stream: IO[bytes]) -> dict[str, Any]:
    length = int(stream.readline().split()[1])
    stream.readline()
    return dict(json.loads(stream.read(length)))


def edit_to_findings(lines: int) -> float:
    """Returns the median wall-clock milliseconds from sending an edit to receiving its findings."""
    text, uri = plans.toml(plans.chain(lines // 5)), (SCRATCH / "plan.toml").as_uri()
    pipe = subprocess.PIPE
    with subprocess.Popen(planc("lsp"), cwd=SCRATCH, env=bench.environment(), stdin=pipe, stdout=pipe) as server:
        assert server.stdin and server.stdout
        send(server.stdin, {"id": 1, "method": "initialize", "params": {"capabilities": {}}})
        receive(server.stdout)
        send(server.stdin, {"method": "initialized", "params": {}})
        opened = {"uri": uri, "languageId": "toml", "version": 0, "text": text}
        send(server.stdin, {"method": "textDocument/didOpen", "params": {"textDocument": opened}})
        waits = []
        for version in range(1, 52):
            edit = {"text": text.replace("{{s7}}", f"{{{{typo{version}}}}}")}
            change = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [edit]}
            began = time.perf_counter()
            send(server.stdin, {"method": "textDocument/didChange", "params": change})
            while f"typo{version}" not in str(receive(server.stdout)):
                pass
            waits.append(time.perf_counter() - began)
        server.terminate()
    return sorted(waits)[len(waits) // 2] * 1000


def cost(work: Work, size: int) -> bench.Cost:
    costs = []
    for _ in range(3):
        bench.reset_scratch()
        costs.append(bench.measure(work(size)))
    return bench.median(costs)


def main() -> None:
    word = sys.argv[1] if sys.argv[1:] else ""
    bench.build_peers()
    bench.heading("work, counted in", "size", "cost", "at 10 times the size", "growth")
    for name, size, work in ROWS:
        if word in name:
            small, large = cost(work, size), cost(work, size * 10)
            bench.row(name, f"{size:,}", small, large, f"{large.milliseconds / small.milliseconds:.1f}×")
    if word in (name := "language server, edit to findings, lines"):
        bench.reset_scratch()
        short, long = edit_to_findings(500), edit_to_findings(5000)
        bench.row(name, 500, f"{short:.2f} ms", f"{long:.2f} ms", f"{long / short:.1f}×")


if __name__ == "__main__":
    main()
