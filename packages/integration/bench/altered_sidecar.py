"""Runs the sidecar with a monotonic clock that jumps forward by ten minutes at each SIGUSR1.

With the argument `unwatched`, it has no watcher either, as on macOS and Windows.
"""

import asyncio
import signal
import sys
import time

from dsh_recovery_core.bridge.sidecar import main
from recover_context.engine.capture import capturer

real_clock, skipped = time.monotonic, 0


def skip(*_: object) -> None:
    global skipped
    skipped += 600
    asyncio.get_running_loop().call_soon_threadsafe(int)  # wakes the loop, whose timers are now due


time.monotonic = lambda: real_clock() + skipped
signal.signal(signal.SIGUSR1, skip)
if "unwatched" in sys.argv:
    capturer.can_watch = lambda _: False
main()
