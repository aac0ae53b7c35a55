"""Reads a session's turns and steps from dsh's log, and joins them with the store."""
