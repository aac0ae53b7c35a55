"""The ways in: routes, the slash command and the command line."""
