"""Compares planc's worktrees and its snapshots for `undo` with plain git doing the same work."""

import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import bench
from bench import Command

ITEMS = 3
WRITERS = 10
ROUNDS = 3

EDIT = 'echo edited >> "src/$0/$0.txt"'
PLAIN_GIT = f"""
for item in $(seq {ITEMS}); do
    git worktree add --quiet --detach ../tree
    (cd ../tree; sh -c '{EDIT}' "$item"; git add --all; git diff --cached --binary) | git apply
    git worktree remove --force ../tree
done
"""


@dataclass(frozen=True)
class Time:
    """Milliseconds of CPU time, including that of child processes, and of wall-clock time."""

    cpu: float
    wall: float

    def __sub__(self, other: "Time") -> "Time":
        return Time(self.cpu - other.cpu, self.wall - other.wall)

    def __truediv__(self, count: int) -> "Time":
        return Time(self.cpu / count, self.wall / count)

    def __str__(self) -> str:
        return f"{self.cpu:,.1f} ms, {self.wall:,.1f} ms"


def median(times: list[Time]) -> Time:
    return Time(statistics.median(one.cpu for one in times), statistics.median(one.wall for one in times))


class Project:
    """A directory of source files, with planc's home and the plans beside it."""

    def __init__(self, planc: Path, folder: Path, size: int) -> None:
        self.planc, self.folder, self.root = planc, folder, folder / "project"
        for index in range(size):
            path = self.root / f"src/{index % 100}/{index}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"line {line} of file {index}\n" for line in range(100)))

    def run(self, *command: str | Path) -> Time:
        home = {"HOME": str(self.folder), "PLANC_HOME": str(self.folder / "state")}
        environment = {"PATH": os.environ["PATH"]} | home
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(
            command, cwd=self.root, env=environment, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        return Time(1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime), 1000 * wall)

    def run_steps(self, steps: list[dict[str, object]]) -> Time:
        plan = self.folder / "plan.json"
        plan.write_text(json.dumps({"name": "bench", "steps": steps}))
        return self.run(self.planc, "run", plan, "--quiet")

    def commit(self) -> None:
        """Fails if nothing has changed, so a run that merged nothing is noticed."""
        author: Command = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
        self.run("git", *author, "commit", "--quiet", "--all", "--message", "Edit")

    def create_repository(self) -> None:
        # Git reads a file again and again if it is no older than the index.
        time.sleep(1)
        self.run("git", "init", "--quiet")
        self.run("git", "add", ".")
        self.commit()
        self.run("git", "gc", "--quiet")

    def writers(self) -> list[Time]:
        """Returns the time of a run with one writer, and that of a further one which edits no file or one file."""

        def chain(length: int, script: str) -> Time:
            command = ["sh", "-c", script, "0"]
            steps: list[dict[str, object]] = [{"name": f"s{index}", "command": command} for index in range(length)]
            return median([self.run_steps(steps) for _ in range(ROUNDS)])

        further = [(chain(1 + WRITERS, script) - chain(1, script)) / WRITERS for script in ("true", EDIT)]
        return [chain(1, "true"), *further]


def report(work: str, size: int, ours: Time, theirs: Time) -> None:
    bench.row(work, f"{size:,}", ours, theirs, f"{theirs.cpu / ours.cpu:.2f}×, {theirs.wall / ours.wall:.2f}×")


def compare_worktrees(project: Project, size: int) -> None:
    edit = {"name": "edit", "command": ["sh", "-c", EDIT, "{{item}}"]}
    items: dict[str, object] = {"name": "items", "each": str(ITEMS), "isolation": "worktree", "merge": "true"}
    plain: list[Time] = []
    first: list[Time] = []
    later: list[Time] = []
    for _ in range(ROUNDS):
        shutil.rmtree(project.folder / "state", ignore_errors=True)
        plain.append(project.run("sh", "-ec", PLAIN_GIT))
        project.commit()
        for samples in (first, later, later):
            samples.append(project.run_steps([items | {"run": [edit]}]))
            project.commit()
    report(f"{ITEMS} worktrees, first run", size, median(first), median(plain))
    report(f"{ITEMS} worktrees, later run", size, median(later), median(plain))


def compare(planc: Path) -> None:
    bench.heading("work", "files", "planc: CPU, wall", "git: CPU, wall", "planc is faster by")
    for size in (10, 2000, 20000):
        with tempfile.TemporaryDirectory() as folder:
            project = Project(planc, Path(folder), size)
            # Outside a repository, the same plans take no snapshots.
            baseline = project.writers()
            project.create_repository()
            status = median([project.run("git", "status", "--porcelain") for _ in range(9)])
            kinds = ["the first writer", "a further writer", "a further writer that edits"]
            for kind, recorded, plain in zip(kinds, project.writers(), baseline, strict=True):
                report(f"snapshots for {kind}, against `git status`", size, recorded - plain, status)
            if size >= 2000:
                project.commit()
                compare_worktrees(project, size)
