"""Answers questions about the past. `queries.py` is the way in.

changes.py    sums changesets up into what happened to each file: the one list of changed files
outline.py    sorts those by turn and step, with the user's edits between them
trees.py      the whole workspace at one point, and what of it can be written out
diff.py       the one diff, and the rule for showing rescued content
places.py     finds `green`, `end` and marks, makes marks, and sums an attempt up
versions.py   what one conversation did to one path, for the model
bisect.py     finds the step that broke a command
"""
