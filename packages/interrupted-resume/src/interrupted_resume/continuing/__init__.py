"""One continuation passes through these files, in this order.

scheduler.py   decides when to scan, and picks the next session that is due
scanner.py     collects the facts about each session, and gets a verdict on it from `rules/`
reader.py      reads those facts from dsh's logs, with `goals.py`
message.py     writes what the model is told
sender.py      claims the interruption, counts it in the ledger, and delivers the message
"""
