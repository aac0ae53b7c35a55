"""From a request to written files."""
