"""What several commands need."""

import click

from dsh_recovery_core.plugins.dispatch import Dispatcher
from dsh_recovery_core.state.paths import dsh_home

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
profile_option = click.option("--profile", default="web", show_default=True, help="The dsh profile.")


def dispatcher() -> Dispatcher:
    """The installed plugins, loaded once per command line."""
    loaded = click.get_current_context().meta
    if __name__ not in loaded:
        loaded[__name__] = Dispatcher(dsh_home())
    return loaded[__name__]  # type: ignore[no-any-return]
