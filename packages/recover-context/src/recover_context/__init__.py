"""Rewinds a dsh conversation and its files to before a question, or edits and re-asks it."""
