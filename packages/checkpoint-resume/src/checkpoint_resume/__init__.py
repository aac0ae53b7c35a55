"""Records checkpoints while a dsh session works, and hands a short summary of that work to a fresh session.

plugin.py     The hooks that core calls. Start here.
config.py     The `[checkpoint-resume]` section of recovery.toml.
surfaces/     The ways in: the model's tool, the routes, `/recover` and the command line.
handover/     Which sessions are offered, what the summary says, and making the new session.
logs/         What a session's log says that it was asked, and what it did.
recording/    Which finished tool calls become checkpoints.
testruns/     Whether a shell command ran tests, and how they ended.
store.py      The checkpoint files.
masking.py    Hides secrets in any text that is stored or passed on.
errors.py     The code of each refusal.
messages/     Every text, in English and Chinese, for Python and the browser.
ui/           The browser's card, Recovery page and Hand over button.
"""
