"""git's own state: the current branch, the branches and tags, the stash and the index.

noticing.py     tells from file stamps, without starting git, whether that state may have changed
asking.py       asks git what it is, and writes nothing
extras.py       reads the rest: the config, the hooks, and what git remembers of an open merge or the like
pushes.py       tells whether commits have left this machine
writing.py      changes it: it holds git's `locks.py`, and puts the `files.py` in place that git made by `drafting.py`
"""
