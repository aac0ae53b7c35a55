"""The public API of dsh-recovery-core. Every other module, except `testing`, is private."""

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.state.atomic import write_atomic
from dsh_recovery_core.state.locks import file_lock
from dsh_recovery_core.state.paths import dsh_home, private_dir

__all__ = ["RecoveryError", "dsh_home", "file_lock", "private_dir", "write_atomic"]
