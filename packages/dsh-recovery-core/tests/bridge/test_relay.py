"""When each plugin hears an event, and how long a tool waits for it."""

from contextlib import asynccontextmanager

import anyio
import pytest
from support.core_helpers import plugin

from dsh_recovery_core.bridge.relay import Relay
from dsh_recovery_core.plugins.loading import Candidate, load_all

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def relaying(home, **plugins):
    """Gives a function that announces a tool call, as the shim does, and returns the plugins that it waited for."""
    dispatcher = load_all(home, [Candidate(name, "0", lambda each=each: each) for name, each in plugins.items()])
    async with anyio.create_task_group() as tasks:
        relay = Relay(dispatcher, tasks)
        await relay.start()

        async def before_tool(workspace="/w", root=None):
            root = root or f"in {workspace}"
            session = {"id": root, "rootId": root, "turn": 1, "workspace": workspace}
            call = {"id": "c", "name": "bash", "arguments": {}, "session": session}
            return await relay.relay({"name": "before_tool", "call": call})

        yield before_tool
        tasks.cancel_scope.cancel()


async def test_tryfirst_and_trylast_order_an_event(tmp_path):
    finished = []

    def listener(name, delay, **options):
        async def hook():
            await anyio.sleep(delay)
            finished.append(name)

        return plugin(before_tool=(hook, options))

    last, plain, first = listener("a", 0, trylast=True), listener("b", 0.01), listener("c", 0.02, tryfirst=True)
    async with relaying(tmp_path, a=last, b=plain, c=first) as before_tool:
        assert await before_tool() == finished == ["c", "b", "a"]


async def test_a_tryfirst_hook_that_hangs_does_not_make_the_others_late(tmp_path):
    async def hang():
        await anyio.sleep_forever()

    stuck = plugin(timeout=lambda: 0.05, before_tool=(hang, {"tryfirst": True}))
    async with relaying(tmp_path, stuck=stuck, quick=plugin(before_tool=lambda: None)) as before_tool:
        assert [await before_tool() for _ in range(3)] == [["quick"]] * 3


async def test_a_slow_workspace_is_not_waited_for_but_the_others_are(tmp_path):
    async def capture(call):
        await anyio.sleep(999 if call.session.workspace == "/slow" else 0.001)

    async with relaying(tmp_path, mine=plugin(timeout=lambda: 1, before_tool=capture)) as before_tool:
        assert await before_tool("/slow") == []
        assert await before_tool("/quick") == ["mine"]
        with anyio.move_on_after(0.5) as waiting:
            await before_tool("/slow", root="another session")
        assert not waiting.cancelled_caught
