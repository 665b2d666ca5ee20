"""Builds planc and its peers, and measures commands."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "target" / "benches"
SCRATCH = WORK / "scratch"
OCTOMIND = "0.68.1"

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    mebibytes: float

    def __str__(self) -> str:
        digits = 2 if self.milliseconds < 10 else 0
        return f"{self.milliseconds:,.{digits}f} ms, {self.mebibytes:,.0f} MiB"


def build_planc(example: str = "") -> Path:
    """Builds planc or one of its examples in release mode, unless `PLANC` names a planc that is built already."""
    if given := os.environ.get("PLANC"):
        planc = Path(given).resolve()
    else:
        build = ["cargo", "build", "--release", "--locked", "--target-dir", "target"]
        subprocess.run(build + (["--example", example] if example else []), cwd=ROOT, check=True)
        planc = ROOT / "target" / "release" / "planc"
    return planc.parent / "examples" / example if example else planc


def build_peers() -> None:
    copy = WORK / "peers"
    shutil.copytree(HERE / "peers", copy, dirs_exist_ok=True)
    subprocess.run(
        ["cargo", "info", "--quiet", f"octomind@{OCTOMIND}"], cwd=copy, check=True, stdout=subprocess.DEVNULL
    )
    registry = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry" / "src"
    for name in ("schema.rs", "validate.rs"):
        shutil.copy2(next(registry.glob(f"*/octomind-{OCTOMIND}/src/workflow/{name}")), copy / "octomind" / "src")
    for package in (copy, copy / "octomind"):
        build: Command = ["cargo", "build", "--release", "--quiet", "--target-dir", copy / "target"]
        subprocess.run(build, cwd=package, check=True)


def build_python() -> Path:
    venv = WORK / "python"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip: Command = [venv / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "-r", HERE / "requirements.txt"], check=True)
    return venv / "bin" / "python"


def peer(name: str) -> Path:
    return WORK / "peers" / "target" / "release" / name


def reset_scratch() -> None:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir(parents=True)
    # A separate repository keeps planc from treating this checkout as the project.
    subprocess.run(["git", "init", "--quiet"], cwd=SCRATCH, check=True)
    # Users' repositories have a commit. Without one, each run starts git to learn its branch.
    author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    subprocess.run(["git", *author, "commit", "--quiet", "--allow-empty", "-m", "Start"], cwd=SCRATCH, check=True)


def write(name: str, content: object) -> str:
    """Writes a string as it is and any other value as JSON, and returns the file name."""
    (SCRATCH / name).parent.mkdir(parents=True, exist_ok=True)
    (SCRATCH / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return name


def remove_dirs(*names: str) -> None:
    for name in names:
        shutil.rmtree(SCRATCH / name, ignore_errors=True)


def environment() -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(WORK / "home"), "PLANC_HOME": str(SCRATCH / "state")}


def measure(command: Command, times: int = 1) -> Cost:
    log = WORK / "stderr"
    with log.open("w") as stderr:
        argv: Command = [peer("measure"), str(times), *command]
        done = subprocess.run(argv, cwd=SCRATCH, env=environment(), stdout=subprocess.PIPE, stderr=stderr, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read_text()[-2000:]}")
    milliseconds, kibibytes = map(float, done.stdout.split())
    return Cost(milliseconds, kibibytes / 1024)


def median(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.milliseconds for cost in costs), statistics.median(cost.mebibytes for cost in costs)
    )


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
