import pytest
from support.rewind_bench import Bench
from support.rewind_scene import Chat, running_dsh

# Stands in for the user's click: each request is allowed once a file named after its reason exists.
APPROVER = """
import { existsSync } from 'node:fs'
export function apply(ctx) {
  ctx.on('approval/request', async ({ reason }) => {
    while (!existsSync(reason.slice(reason.indexOf('/')))) await new Promise((resolve) => setTimeout(resolve, 20))
    return 'allowed-once'
  })
}
"""
OBJECTOR = """
import uuid
from pathlib import Path
import msgspec
from dsh_recovery_core import Route, Veto, hookimpl

@hookimpl
def recovery_veto(intent):
    if Path(intent.session.cwd, "RELEASING").exists():
        step = f", step {intent.step}" if intent.step else ""
        return Veto(f"Not during a release. ({intent.operation} of turn {intent.turn}{step})")

@hookimpl
def recovery_tests_passed(call, result):
    return result.exit_code == 0 if call.arguments.get("command") == "sh run-tests" else None

@hookimpl
def recovery_restored(recovery, operation):
    with open(recovery.home / "restored.jsonl", "a") as file:
        print(msgspec.json.encode(operation).decode(), file=file)

@hookimpl
def recovery_routes(recovery):
    async def create_like(body):
        return await recovery.host.create_like(body["source"], session_id=f"session-{uuid.uuid4()}")

    return [Route("/api/objector/create-like", create_like, dict)]
"""
NO_WATCHER = """
from recover_context.engine.capture import capturer

capturer.can_watch = lambda _: False
"""


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.engine.close()


@pytest.fixture(scope="session")
def shared_dsh(tmp_path_factory):
    """One dsh for every test that neither stops it nor needs another config."""
    with running_dsh(tmp_path_factory.mktemp("rewind"), plugins={"objector": OBJECTOR}, script=APPROVER) as dsh:
        yield dsh


@pytest.fixture
def chat(shared_dsh, workspace):
    return Chat(shared_dsh, workspace)


@pytest.fixture(scope="session")
def unwatched_dsh(tmp_path_factory):
    """As on macOS and Windows."""
    with running_dsh(tmp_path_factory.mktemp("unwatched"), plugins={"no-watcher": NO_WATCHER}) as dsh:
        yield dsh


@pytest.fixture(params=["shared_dsh", pytest.param("unwatched_dsh", marks=pytest.mark.xdist_group("unwatched"))])
def either_chat(request, workspace):
    """With the watcher, and without."""
    return Chat(request.getfixturevalue(request.param), workspace)
