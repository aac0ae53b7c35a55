"""Answers what an operation would do. Nothing here changes a file or a session."""
