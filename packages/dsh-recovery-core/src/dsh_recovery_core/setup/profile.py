"""Adding our bundle to a dsh profile, and taking it out again. The user's own patch file is never touched."""

import json
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from dsh_recovery_core.config import nearest
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.setup.package import PACKAGE, Package, environments, read_package
from dsh_recovery_core.setup.patch import SHIM, patch_text
from dsh_recovery_core.setup.runtime import GET_DSH, run_dsh, which_dsh
from dsh_recovery_core.state.atomic import write_atomic

_BUNDLE = "dsh-recovery-bundle"  # followed by the profile's name, except in release 0.1.0
DESKTOP = "desktop"  # the profile of dsh's desktop app, which the `dsh` command refuses to touch
DEFAULT_PROFILES = ("web", "headless", "sdk")  # those that `install` protects unless it is given one
_SHIPPED = ("acp", "headless", "sdk", "sdk-minimal", "web")  # dsh creates these on first use
_NAME = re.compile(r"\w[\w.-]*")
_WEB_APP = "@deepseek-ai/dsh-web-app"
_HEADLESS_APP = "@deepseek-ai/dsh-headless"
_PACKAGE = {"version": "0.1.0", "private": True, "dsh": {"bundle": {"patch": "./cordis.patch.yml"}}}


class Installation(msgspec.Struct, kw_only=True, rename="camel"):
    """`installation.json`, in the bundle."""

    version: Literal[1] = 1
    python: str
    shim: str
    manifest_before: bytes  # the profile's package.json, so that `uninstall` can restore it byte for byte


class Profile:
    def __init__(self, home: Path, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise RecoveryError("bad-profile", f"{name!r} is not a profile name.")
        self.name = name
        self._home = home
        self._manifest = home / "profiles" / name / "package.json"
        # pnpm clears a profile's `node_modules` of what it did not put there. dsh finds a bundle as Node finds a
        # package, so it also looks in the home's `node_modules`, which pnpm leaves alone.
        self._bundle = home / "node_modules" / f"{_BUNDLE}-{name}"

    def exists(self) -> bool:
        return self._manifest.exists()

    def why_unknown(self) -> tuple[str, str] | None:
        """The fault and its cure, unless the profile exists or dsh would create it on first use."""
        if self.exists() or self.name in _SHIPPED:
            return None
        known = sorted({*_SHIPPED, DESKTOP, *(profile.name for profile in profiles(self._home))})
        if self.name == DESKTOP:
            cure = "Open the desktop app once, which creates it."
        elif meant := nearest(self.name, known, cutoff=0.7):
            cure = f"Did you mean {meant}?"
        else:
            cure = f"The profiles are {', '.join(known)}."
        return f"{self._home} has no profile named {self.name}.", cure

    def bundles(self) -> list[str]:
        """The names of the bundles that dsh loads in this profile, in order."""
        return _bundles(self._parse(self._manifest.read_bytes())) if self.exists() else []

    def installations(self) -> list[Installation | Package]:
        """What loads the plugins in this profile. All insert a row with the same id, so dsh uses only the last."""
        by_name = {self._bundle.name: self._record(), PACKAGE: read_package(self._manifest.parent)}
        return [each for name in self.bundles() if (each := by_name.get(name))]

    def lists_old_bundle(self) -> bool:
        return _BUNDLE in self.bundles()

    def app(self) -> Literal["web", "headless"] | None:
        """Which of these two apps the profile runs, if either. dsh creates its own profiles on first use."""
        exists, bundles = self.exists(), self.bundles()
        if _WEB_APP in bundles or (not exists and self.name == "web"):
            return "web"
        return "headless" if _HEADLESS_APP in bundles or (not exists and self.name == "headless") else None

    def install(self, python: str) -> None:
        if not self.exists():
            self._create()
        listed, name = self.bundles(), self._bundle.name
        before = self._manifest_before(listed) or self._manifest.read_bytes()
        record = Installation(python=python, shim=str(SHIM), manifest_before=before)
        # The bundle is written before it is listed, so that dsh never loads a part of it.
        write_atomic(self._bundle / "cordis.patch.yml", patch_text(python, web=_WEB_APP in listed).encode())
        write_atomic(self._bundle / "package.json", _dump({"name": name, **_PACKAGE}))
        write_atomic(self._bundle / "installation.json", msgspec.json.encode(record))
        wanted = [each for each in dict.fromkeys([*listed, name]) if each != _BUNDLE]
        if wanted != listed:
            self._write_manifest(_dump(self._manifest_with(wanted)))

    def uninstall(self) -> bool:
        """Remove the bundle and the npm package. Returns whether there was anything to remove."""
        return any([self._remove_bundle(), self._remove_package()])

    def _remove_package(self) -> bool:
        if read_package(self._manifest.parent) is None:
            return False
        try:
            run_dsh(self._home, "plugin", "--profile", self.name, "remove", PACKAGE)
        except RecoveryError as error:
            command = f"`dsh plugin --profile {self.name} remove {PACKAGE}`"
            message = f"dsh installed the package {PACKAGE}. Remove it on dsh's Plugins page, or with {command}."
            cause = "dsh is not on PATH, so this command cannot." if error.code == "no-dsh" else error.message
            raise RecoveryError(error.code, f"{message}\n{cause}") from None
        return True

    def _remove_bundle(self) -> bool:
        listed = self.bundles()
        others = [name for name in listed if name not in (self._bundle.name, _BUNDLE)]
        if others != listed:
            manifest, before = self._manifest_with(others), self._manifest_before(listed)
            self._write_manifest(before if before and self._parse(before) == manifest else _dump(manifest))
        if not self._bundle.exists():
            return others != listed
        shutil.rmtree(self._bundle)
        with suppress(OSError):  # other packages live there
            self._bundle.parent.rmdir()
        return True

    def _create(self) -> None:
        if unknown := self.why_unknown():
            raise RecoveryError("bad-profile", " ".join(unknown))
        if which_dsh() is None:
            raise RecoveryError(
                "no-dsh",
                f"{self._home} has no {self.name} profile yet, and dsh was not found to create it. "
                f"If you run dsh with npx, start it once and try again. {GET_DSH}",
            )
        run_dsh(self._home, "--profile", self.name, "--dump-config")

    def _record(self) -> Installation | None:
        with suppress(OSError, ValueError):
            return msgspec.json.decode((self._bundle / "installation.json").read_bytes(), type=Installation)
        return None

    def _manifest_before(self, listed: list[str]) -> bytes | None:
        record = self._record() if self._bundle.name in listed else None
        return record.manifest_before if record else None

    def _manifest_with(self, bundles: list[str]) -> dict[str, Any]:
        manifest = self._parse(self._manifest.read_bytes())
        _bundles(manifest)[:] = bundles
        return manifest

    def _parse(self, data: bytes) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = json.loads(data)
            if isinstance(_bundles(manifest), list):
                return manifest
        except ValueError as error:
            raise RecoveryError("bad-profile", f"{self._manifest} is not valid JSON: {error}") from None
        except (LookupError, TypeError):
            pass
        raise RecoveryError("bad-profile", f"{self._manifest} has no list at dsh.profile.bundles.")

    def _write_manifest(self, data: bytes) -> None:
        write_atomic(self._manifest.resolve(), data, mode=stat.S_IMODE(self._manifest.stat().st_mode))


def profiles(home: Path) -> list[Profile]:
    """Every profile that exists."""
    names = sorted(path.parent.name for path in home.glob("profiles/*/package.json"))
    return [Profile(home, name) for name in names if _NAME.fullmatch(name)]


def installed_in(home: Path) -> list[str]:
    """The names of the profiles that load the plugins. One that dsh itself cannot read loads nothing."""
    names = []
    for profile in profiles(home):
        with suppress(RecoveryError):
            if profile.installations():
                names.append(profile.name)
    return names


def remove_unused_environments(home: Path) -> None:
    """Delete each environment that uv made for a version of the npm package which no profile has any more."""
    used = {package.version for folder in home.glob("profiles/*") if (package := read_package(folder))}
    for folder in environments(home).glob("*"):
        if folder.name not in used:
            shutil.rmtree(folder, ignore_errors=True)  # Windows cannot delete the one that is running this command


def _bundles(manifest: dict[str, Any]) -> list[str]:
    return manifest["dsh"]["profile"]["bundles"]  # type: ignore[no-any-return]


def _dump(document: object) -> bytes:
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()
