"""Safely continues the dsh sessions that a crash or restart cut off.

plugin.py     the hooks, and the place to start
continuing/   finds what is unfinished, and sends the message
rules/        turns the facts into a verdict, with no IO
unattended/   runs outside dsh: restarts it, and continues headless jobs and SDK programs
surfaces/     the routes and commands; `ui/` is what the browser draws
messages/     what the page, the log, a refusal and the model are told, in each language
"""

from interrupted_resume.unattended.sdk import take_continuation

__all__ = ["take_continuation"]
