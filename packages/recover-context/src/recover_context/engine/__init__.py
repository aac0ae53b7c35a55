"""The synchronous, thread-safe face of the file engine. Nothing here needs a running dsh."""
