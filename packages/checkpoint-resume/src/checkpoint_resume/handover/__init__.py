"""From checkpoints to a fresh session."""
