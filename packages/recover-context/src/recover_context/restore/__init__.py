"""Changing files: the journal and the writer."""
