"""Minimal clients of planc's language server and MCP server."""

import json
import subprocess
import time
from pathlib import Path
from typing import IO, Any

import bench
from bench import SCRATCH, Command, write


def mcp_call(planc: Path, arguments: dict[str, object], expected: str, *flags: str) -> Command:
    """Returns a command that starts the server and makes one call. It fails unless the answer has the expected text."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "0"}}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "workflow", "arguments": arguments}},
    ]
    write("calls", "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages))
    # The server's stdin stays open until the answer has come.
    client = f"head -n 2 | grep -q '{expected}'; found=$?; : >answered; exit $found"
    script = f'rm -f answered; mkfifo answered; cat calls answered | "$0" mcp "$@" | ({client})'
    return ["sh", "-c", script, planc, *flags]


def send(stream: IO[bytes], message: dict[str, object]) -> None:
    body = json.dumps({"jsonrpc": "2.0"} | message).encode()
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()


def receive(stream: IO[bytes]) -> dict[str, Any]:
    length = int(stream.readline().split()[1])
    stream.readline()
    return dict(json.loads(stream.read(length)))


def edit_to_findings(planc: Path, text: str) -> float:
    """Returns the median wall-clock milliseconds from sending an edit of a TOML plan to receiving its findings.

    The edit appends a step, so every check and proof runs again.
    """
    uri, pipe = (SCRATCH / "plan.toml").as_uri(), subprocess.PIPE
    with subprocess.Popen([planc, "lsp"], cwd=SCRATCH, env=bench.environment(), stdin=pipe, stdout=pipe) as server:
        assert server.stdin and server.stdout
        send(server.stdin, {"id": 1, "method": "initialize", "params": {"capabilities": {}}})
        receive(server.stdout)
        send(server.stdin, {"method": "initialized", "params": {}})
        opened = {"uri": uri, "languageId": "toml", "version": 0, "text": text}
        send(server.stdin, {"method": "textDocument/didOpen", "params": {"textDocument": opened}})
        waits = []
        for version in range(1, 16):
            edit = {"text": f'{text}\n[[steps]]\nname = "added{version}"\ncommand = "true"\n'}
            change = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [edit]}
            began = time.perf_counter()
            send(server.stdin, {"method": "textDocument/didChange", "params": change})
            while receive(server.stdout).get("params", {}).get("version") != version:
                pass
            waits.append(time.perf_counter() - began)
        server.terminate()
    return sorted(waits)[len(waits) // 2] * 1000
