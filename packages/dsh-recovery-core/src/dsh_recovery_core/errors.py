"""The one exception that reaches users."""

from dsh_recovery_core.catalogue import Text


class RecoveryError(Exception):
    """A refusal or failure with a reason that a user can read.

    `code` is a stable kebab-case word for programs, and `status` the HTTP status when a route raises it.
    If the reason is a `Text`, a route or a slash command shows it in its reader's language. `message` is the English.
    """

    def __init__(self, code: str, message: str | Text, *, status: int = 409) -> None:
        super().__init__(str(message))
        self.code = code
        self.text = message
        self.message = str(message)
        self.params = message.params if isinstance(message, Text) else {}
        self.status = status


def describe(error: BaseException) -> str:
    return error.message if isinstance(error, RecoveryError) else f"{type(error).__name__}: {error}"
