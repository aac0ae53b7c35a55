"""What happened in a workspace, and who did it."""
