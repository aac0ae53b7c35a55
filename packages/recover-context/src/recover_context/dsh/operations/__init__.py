"""Carries out a rewind, a revert or an undo, and finishes one that a crash cut."""
