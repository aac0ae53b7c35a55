"""Whether a shell command ran tests, and whether they passed."""
