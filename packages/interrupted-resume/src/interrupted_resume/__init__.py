"""Safely continues the dsh sessions that a crash or restart cut off. A plugin, with no Python API of its own."""

__all__: list[str] = []
