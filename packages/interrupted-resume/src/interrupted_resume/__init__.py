"""Safely continues the dsh sessions that a crash or restart cut off."""
