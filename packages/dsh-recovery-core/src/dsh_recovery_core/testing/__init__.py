"""A test kit for plugins: a scripted model, a driver for the real dsh, and plugins loaded without one.

For pytest fixtures, add `pytest_plugins = ["dsh_recovery_core.testing.fixtures"]` to `conftest.py`.
"""

from dsh_recovery_core.testing.driver import Dsh, DshError, Reply
from dsh_recovery_core.testing.environment import make_environment
from dsh_recovery_core.testing.model import ScriptedModel, script
from dsh_recovery_core.testing.offline import load_plugins, write_log

__all__ = ["Dsh", "DshError", "Reply", "ScriptedModel", "load_plugins", "make_environment", "script", "write_log"]
