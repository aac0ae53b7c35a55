"""A plugin that stops a request to recover-context dead at its Nth step, or makes that step fail.

A step is a commit to the store, a change to a file, or a call that changes something in dsh. Many requests can
stand frozen at once, each at another step, so that one real kill strikes them all.
"""

import contextvars
import errno
import json
import os
import sqlite3
import threading
from functools import partial

import anyio

from dsh_recovery_core import RecoveryError, Route, hookimpl
from dsh_recovery_core.bridge.surface import Surface
from recover_context.engine.capture import ingest
from recover_context.engine.store.database import Database

FILE_WRITES = ("replace", "unlink", "mkdir", "rmdir", "chmod", "symlink")
DSH_WRITES = ("archive", "unarchive", "fork", "prepareFork", "note", "ask")

plots = {}  # by session or rewind id
reads = []
gate = threading.Event()  # a file named `gate` cannot be read until a preview is waiting
current = contextvars.ContextVar("plot", default=None)


def strikes(step):
    """How this step is struck, if it is."""
    if (plot := current.get()) is not None:
        plot["steps"].append(step)
        if len(plot["steps"]) - 1 == plot["point"]:
            plot["struck"] = True
            return plot["how"]
    return None


def guard(real, name_of, error):
    def guarded(*arguments, **options):
        if (step := name_of(*arguments)) and (how := strikes(step)):
            if how == "freeze":
                threading.Event().wait()
            raise error(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments, **options)

    return guarded


def file_write(name, path, *_):
    """In the workspace, whose paths are bytes, or of a claim."""
    return name if isinstance(path, bytes) or (name == "replace" and "claims" in str(path)) else None


def commit(database, sql, *_):
    lone = sql.startswith(("INSERT", "UPDATE", "DELETE")) and not database._connection.in_transaction
    return "commit" if database.path.name == "store.db" and (sql == "COMMIT" or lone) else None


async def request(real, method, params):
    if method in DSH_WRITES and (how := strikes(method)):
        if how == "freeze":
            await anyio.sleep_forever()
        raise RecoveryError("sabotaged", f"dsh refused to {method}.")
    return await real(method, params)


async def route(surface, params, real=Surface.route):
    if params["path"].startswith("/api/recover-context/"):
        body = json.loads(params["body"])
        plot = plots.get(body.get("rewindId") or body["sessionId"])
        if plot and not plot["steps"]:
            current.set(plot)
        if params["path"].endswith("/preview") and any(path.endswith("/gate") for path in reads):
            threading.Timer(0.1, gate.set).start()
    return await real(surface, params)


def read_chunks(path, status, real=ingest.read_chunks):
    reads.append(os.fsdecode(path))
    if path.endswith(b"/stall") and os.environ.get("STALL"):
        open(os.environ["STALL"], "w").close()
        threading.Event().wait()
    if path.endswith(b"/gate"):
        gate.wait()
    return real(path, status)


for name in FILE_WRITES:
    setattr(os, name, guard(getattr(os, name), partial(file_write, name), OSError))
Database.run = guard(Database.run, commit, sqlite3.OperationalError)
Surface.route, ingest.read_chunks = route, read_chunks


async def arm(body):
    anyio.to_thread.current_default_thread_limiter().total_tokens = 200
    plots[body["key"]] = {**body, "steps": [], "struck": False}


@hookimpl
def recovery_routes(recovery):
    recovery.host._request = partial(request, recovery.host._request)
    return [
        Route("/api/saboteur/arm", arm, dict),
        Route("/api/saboteur/plots", lambda _: plots, dict),
        Route("/api/saboteur/reads", lambda _: reads, dict),
    ]
