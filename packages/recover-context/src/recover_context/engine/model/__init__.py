"""The types that the whole engine shares, and what can be worked out from them alone."""
