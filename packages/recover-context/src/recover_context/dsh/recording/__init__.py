"""Turns dsh's events into captures."""
