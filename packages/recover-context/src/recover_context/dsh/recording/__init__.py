"""What is written down as dsh works: a capture for each of its events, and the record of each operation."""
