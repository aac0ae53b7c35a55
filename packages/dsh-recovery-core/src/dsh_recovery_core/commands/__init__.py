"""What the text of a shell command says that it does. Nothing here runs a command or looks at a disk."""
