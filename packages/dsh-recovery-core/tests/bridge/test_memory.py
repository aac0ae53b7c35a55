"""The sidecar gives freed memory back to the system."""

import platform
import subprocess
import sys

import pytest

FREE_AND_TRIM = """
import anyio, psutil
from dsh_recovery_core.bridge import memory

async def main():
    kept = [b"x" * size for size in [32_000] * 2000][::100]  # what is kept stands between the freed blocks
    before = psutil.Process().memory_info().rss
    memory._EVERY_SECONDS = 0
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(memory.keep_trimming)
        for _ in range(10):
            await anyio.sleep(0)
        tasks.cancel_scope.cancel()
    print((before - psutil.Process().memory_info().rss) >> 20)

anyio.run(main)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc needs trimming")
def test_memory_that_was_freed_between_live_blocks_leaves_the_process():
    assert int(subprocess.check_output([sys.executable, "-c", FREE_AND_TRIM])) > 40


TAKE_TURNS = """
import threading, psutil
from dsh_recovery_core.bridge import memory

def work():
    kept.append([b"x" * size for size in [32_000] * 500][-1])  # the last block pins the freed ones
    done.release()
    threading.Event().wait()

memory.share_one_heap()
kept, done, before = [], threading.Semaphore(0), psutil.Process().memory_info().rss
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
    done.acquire()
print((psutil.Process().memory_info().rss - before) >> 20)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has a heap for each thread")
def test_a_thread_reuses_the_memory_that_another_has_freed():
    assert int(subprocess.check_output([sys.executable, "-c", TAKE_TURNS])) < 32
