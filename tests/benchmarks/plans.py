"""Plans of any size for the benchmarks. Those in `steps` and `phases` are also valid for Octomind and hotl."""

import json
from typing import Any

Table = dict[str, Any]

FINDINGS = {"type": "object", "required": ["findings"], "properties": {"findings": {"type": "array"}}}


def inline(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return json.dumps(value)


def is_tables(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def toml(table: Table, path: str = "") -> str:
    """Formats TOML as people write it, with a header for each table in a list."""
    nested = {key: value for key, value in table.items() if is_tables(value)}
    lines = [f"{key} = {inline(value)}\n" for key, value in table.items() if key not in nested]
    lines += [f"\n[[{path}{key}]]\n{toml(item, f'{path}{key}.')}" for key, items in nested.items() for item in items]
    return "".join(lines)


def yaml(table: Table, indent: str = "") -> str:
    lines = []
    for key, value in table.items():
        if is_tables(value):
            items = "".join(f"{indent}  - {yaml(item, indent + '    ').lstrip()}" for item in value)
            lines.append(f"{indent}{key}:\n{items}")
        else:
            lines.append(f"{indent}{key}: {json.dumps(value)}\n")
    return "".join(lines)


def step(name: str, prompt: str) -> Table:
    return {"name": name, "role": "developer:general", "prompt": prompt}


def chain(size: int) -> Table:
    reads = ["input", *(f"s{index}" for index in range(size - 1))]
    steps = [step(f"s{index}", f"Do the work on {{{{{read}}}}}") for index, read in enumerate(reads)]
    return {"name": "chain", "steps": steps}


def graph(size: int, back_edges: int = 1) -> Table:
    """A chain in which each step can send the run back to earlier ones."""
    edges: list[Table] = []
    for index in range(size):
        for edge in range(back_edges):
            when = {"matches": f"(?m)^RETRY{edge or ''}\\s*$"}
            edges.append({"from": f"s{index}", "to": f"s{max(index - 1 - edge, 0)}", "when": when})
        edges.append({"from": f"s{index}", "to": f"s{index + 1}" if index + 1 < size else "$end"})
    return {"name": "graph", "entry": "s0", "max_transitions": 2 * size, "steps": chain(size)["steps"], "edges": edges}


def phases(size: int) -> Table:
    reads = ["args.topic", *(f"P{index}[0]" for index in range(size - 1))]
    agents = [{"label": "a", "prompt": f"Do the work on {{{{{read}}}}}", "schema": FINDINGS} for read in reads]
    return {"name": "phases", "phases": [{"title": f"P{index}", "agents": [one]} for index, one in enumerate(agents)]}


def fan() -> Table:
    stage = {"label": "w", "agent": "explore", "prompt": "Do the work on {{item}}"}
    return {"name": "fan", "phases": [{"title": "Fan", "each": "args.items", "stages": [stage]}]}


def everyday_steps() -> Table:
    """The size and shape of the plans that Octomind's users publish: 6 KB of prompts, a loop and a branch."""
    prose = "Read what follows with care, say what you find, and give the file and the line for each claim.\n" * 10
    approved = {"output": "judge", "matches": "(?m)^VERDICT: APPROVED"}
    rounds = [
        step("build", prose + "{{input}}\n{{survey}}") | {"session": "continue", "retries": 1},
        step("brief", prose + "{{build}}"),
        step("judge", prose + "{{brief}}\nEnd with VERDICT: APPROVED or with what to mend."),
    ]
    endings = [step("done", prose + "{{build}}"), step("stuck", prose + "{{judge}}")]
    branch = {"conditional": True, "condition": approved, "on_match": ["done"], "on_no_match": ["stuck"]}
    steps = [
        step("survey", prose + "{{input}}"),
        {"name": "work", "loop": True, "max_iterations": 3, "exit_when": approved, "run": rounds},
        {"name": "ending", **branch, "run": endings},
    ]
    return {"name": "everyday", "steps": steps}


def everyday_phases() -> Table:
    """Three phases with schemas: a review, votes on each finding, and rounds until nothing is new."""
    reader = {"label": "a", "agent": "explore"}
    vote = {"type": "object", "required": ["real"], "properties": {"real": {"type": "boolean"}}}
    places = {"type": "array", "items": {"type": "object", "required": ["file", "line"]}}
    voter = reader | {"prompt": "Is this real? {{item}}", "votes": 3, "accept": "real", "schema": vote}
    finder = reader | {"prompt": "Find faults in {{args.topic}} besides {{Find}}", "schema": places}
    listed = [
        {"title": "Review", "agents": [reader | {"prompt": "Review {{args.topic}}", "schema": FINDINGS}]},
        {"title": "Verify", "each": "Review[*].findings[*]", "stages": [voter]},
        {"title": "Find", "until_quiet": {"key": "file,line"}, "agents": [finder]},
    ]
    return {"name": "everyday", "phases": listed}
