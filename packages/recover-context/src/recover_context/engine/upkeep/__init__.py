"""Looks after a store: its size, its garbage, damage to it, and what is forgotten or imported."""
