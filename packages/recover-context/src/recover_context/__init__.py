"""Rewinds a dsh conversation and its files. `Snapshots` is the public API; every submodule is private."""

from recover_context.snapshots import Snapshots

__all__ = ["Snapshots"]
