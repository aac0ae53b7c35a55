"""A plan as the terminal or the slash command prints it."""

from recover_context.surfaces.lines import Layout
from recover_context.surfaces.view import view_of


def plan_lines(plan, language="en", limit=None):
    return Layout(language, limit).lines(view_of(plan))
