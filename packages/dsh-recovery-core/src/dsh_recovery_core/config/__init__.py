"""`recovery.toml`: one file, with a typed section per plugin."""

from dsh_recovery_core.config.file import ConfigFile, ConfigSection, General, Settings, config_path, nearest

__all__ = ["ConfigFile", "ConfigSection", "General", "Settings", "config_path", "nearest"]
