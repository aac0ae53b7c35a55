"""From dsh's events to captures."""
