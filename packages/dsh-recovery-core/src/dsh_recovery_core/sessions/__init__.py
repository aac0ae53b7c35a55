"""A read-only view of dsh's session logs."""
