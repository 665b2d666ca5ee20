#!/usr/bin/env python3
"""Times features of the language through every interface, at two sizes, and prints a Markdown table.

Usage: interfaces.py [WORD]. With a word, it measures only the features whose names contain it.
"""

import sys
from collections.abc import Callable

import bench
import clients
import plans
from bench import Command, write
from plans import Table

PLANC = bench.build_planc()
LIBRARY = bench.build_planc(example="library-benchmark")
SIZES = (30, 300)


def reader(name: str, prompt: str, **more: object) -> Table:
    return {"name": name, "agent": "explore", "prompt": prompt, **more}


def templates(size: int) -> Table:
    body = "{% for word in split(input, ' ') %}{% if len(word) > 1 %}{{loop.index}}: {{word}}{% endif %}{% endfor %}"
    return {"steps": [reader(f"s{index}", body + (f" {{{{s{index - 1}}}}}" * (index > 0))) for index in range(size)]}


def items(size: int) -> Table:
    tasks = [{"id": index, "after": [index // 2] if index else []} for index in range(size)]
    block = {"name": "all", "each": "tasks", "id": "item.id", "after": "item.after", "label": "task {{item.id}}"}
    return {"steps": [{"name": "tasks", "value": tasks}, block | {"retries": 1, "run": [reader("do", "{{item.id}}")]}]}


def clean_up(size: int) -> Table:
    steps = [reader(f"s{index}", "{{input}}", optional=True) for index in range(size)]
    text = "{{run.status}}{% for error in errors() %} {{error.message}}{% endfor %}"
    return {"steps": steps, "finally": [{"name": "report", "write": "{{RUN_DIR}}/report.md", "text": text}]}


def files(size: int) -> Table:
    path = "{{RUN_DIR}}/%d.txt"
    return {"steps": [{"name": f"s{index}", "write": path % index, "text": "{{input}}"} for index in range(size)]}


def used_plans(size: int) -> Table:
    for index in range(size):
        write(f".planc/plans/p{index}.toml", plans.toml({"name": f"p{index}", "steps": [reader("a", "{{input}}")]}))
    return {"steps": [{"name": f"s{index}", "use": f"p{index}", "input": "{{input}}"} for index in range(size)]}


def assertions(size: int) -> Table:
    steps: list[Table] = []
    for index in range(size // 3):
        check = reader(f"check{index}", "{{input}}", schema="verdict")
        guarded = {"name": f"ship{index}", "if": f"check{index}.pass", "command": "true"}
        promise = {"assert": f"check{index}.pass && fresh(check{index})"}
        steps += [{"name": f"edit{index}", "agent": "builder", "prompt": "{{input}}"}, check, guarded | promise]
    return {"steps": steps}


def untrusted(size: int) -> Table:
    steps = [reader(f"s{index}", f"{{{{s{index - 1}}}}}" if index else "{{input}}") for index in range(size)]
    return {"untrusted": ["input"], "steps": [*steps, {"name": "fix", "agent": "builder", "prompt": "{{s0}}"}]}


FEATURES: dict[str, Callable[[int], Table]] = {
    "Templates with loops": templates,
    "Items with dependencies": items,
    "`finally` and `errors()`": clean_up,
    "`write`": files,
    "Used plans": used_plans,
    "Assertions": assertions,
    "Untrusted text": untrusted,
}


def cpu(command: Command) -> float:
    return bench.median([bench.measure(command) for _ in range(5)]).milliseconds


def measure(feature: Callable[[int], Table], size: int) -> list[float]:
    bench.reset_scratch()
    text = plans.toml({"name": "feature"} | feature(size))
    path = write("plan.toml", text)
    return [
        cpu([PLANC, "compile", path]),
        cpu([PLANC, "run", path, "--input", "go on", "--simulate"]),
        cpu([LIBRARY, path]),
        clients.edit_to_findings(PLANC, text),
        cpu(clients.mcp_call(PLANC, {"action": "check", "plan": text, "input": "go on"}, "Worst")),
    ]


def main() -> None:
    word = sys.argv[1] if sys.argv[1:] else ""
    bench.build_peers()
    bench.heading("Feature", "`compile`", "`run --simulate`", "Library", "Editor", "MCP `check`")
    for name, feature in FEATURES.items():
        if word in name:
            small, large = (measure(feature, size) for size in SIZES)
            bench.row(name, *(f"{one:.1f}, {other:.1f}" for one, other in zip(small, large, strict=True)))


if __name__ == "__main__":
    main()
