"""The catalogue in `messages/`."""

from pathlib import Path

from dsh_recovery_core import Catalogue

words = Catalogue(Path(__file__).parent)
