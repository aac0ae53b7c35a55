"""The bridge: `shim/` runs inside dsh and talks to the sidecar, this package, over its standard streams."""
