"""From finished tool calls to checkpoints."""
