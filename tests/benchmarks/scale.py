#!/usr/bin/env python3
"""Times each of planc's interfaces on a small input and on one ten times as large, and prints a Markdown table.

Usage: scale.py [WORD]. With a word, it measures only the rows whose names contain it.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable

import bench
import clients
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


def commit_files(size: int) -> None:
    write(".gitignore", "state\nplan.json\n")
    for index in range(size):
        write(f"src/{index % 100}/{index}.txt", f"file {index}\n")
    prepare(["git", "add", "."])
    prepare(["git", "config", "user.name", "Bench"])
    prepare(["git", "config", "user.email", "bench@example.com"])
    prepare(["git", "commit", "-m", "Files"])


@timed("3 items in worktrees, files in the repository", 2000)
def worktrees(size: int) -> Command:
    commit_files(size)
    edit = {"name": "edit", "command": ["touch", "new-{{item}}"]}
    items = {"name": "items", "each": "3", "isolation": "worktree", "run": [edit]}
    return planc("run", write("plan.json", {"name": "trees", "steps": [items]}))


@timed("MCP check, steps", 1000)
def mcp_check(size: int) -> Command:
    return clients.mcp_call(PLANC, {"action": "check", "plan": plans.chain(size), "input": "go"}, "Worst")


@timed("MCP run, calls to a child process", 50)
def mcp_run(size: int) -> Command:
    block = {"name": "all", "each": str(size), "run": [{"name": "ask", "agent": "explore", "prompt": "Item {{item}}"}]}
    arguments: dict[str, object] = {"action": "run", "plan": {"name": "fan", "steps": [block]}}
    return clients.mcp_call(PLANC, arguments, f"Item {size}", "--agent-command", "cat")


def edit_files(size: int, *flags: str) -> Command:
    """Commits files, and returns a run that edits each of them."""
    commit_files(size)
    edit = {"name": "edit", "command": "git ls-files -z src | xargs -0 sed -i s/file/edited/"}
    return planc("run", write("plan.json", {"name": "edit", "steps": [edit]}), *flags)


timed("run --branch, edited files", 300)(lambda size: edit_files(size, "--branch", "edits"))
for words in (("show", "last", "--diff"), ("undo", "last")):

    def after_edits(size: int, words: tuple[str, ...] = words) -> Command:
        prepare(edit_files(size))
        return planc(*words)

    timed(" ".join(words).replace(" last", "") + ", edited files", 300)(after_edits)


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
        short, long = (clients.edit_to_findings(PLANC, plans.toml(plans.chain(steps))) for steps in (100, 1000))
        bench.row(name, 500, f"{short:.2f} ms", f"{long:.2f} ms", f"{long / short:.1f}×")


if __name__ == "__main__":
    main()
