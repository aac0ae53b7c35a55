"""Finding dsh, and getting it to load the shim."""
