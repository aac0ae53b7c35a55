"""Decides what a restore would do. Everything here is pure, and `decide` is the only way in."""

from recover_context.engine.plan.deciding import decide

__all__ = ["decide"]
