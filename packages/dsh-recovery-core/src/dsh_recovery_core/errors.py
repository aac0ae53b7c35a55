"""The one exception that reaches users."""


class RecoveryError(Exception):
    """A refusal or failure with a reason that a user can read.

    `code` is a stable kebab-case word for programs, and `status` the HTTP status when a route raises it.
    """

    def __init__(self, code: str, message: str, *, status: int = 409) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = status


def describe(error: BaseException) -> str:
    return error.message if isinstance(error, RecoveryError) else f"{type(error).__name__}: {error}"
