"""The hooks, what they exchange, and how plugins are loaded and called."""
