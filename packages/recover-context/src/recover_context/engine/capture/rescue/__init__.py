"""Hold, then store. Before a call, hold what it could destroy and the store lacks. After it, store what was harmed.

Such content may be secret or huge, so whatever was not harmed is let go.

rescuer.py        the way in
ignored.py        holds ignored files, in memory or by descriptor
repositories.py   holds a repository's own folder, likewise
midway.py         holds what is saved while a command runs
named.py          finds what a call names, and what became of it where no scan looks
spool.py          saves that before the call, so that a crash loses nothing
copies.py         the three ways to hold one file
storing.py        moves the harmed into the store, the most valuable first
harm.py           sums up what a call destroyed
"""
