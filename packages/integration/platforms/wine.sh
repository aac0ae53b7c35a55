#!/usr/bin/env bash
# Runs a Windows program under Wine, with Windows CPython, this project's wheels and dsh's Windows build installed.
#   wine.sh FOLDER PROGRAM [ARGUMENT...]
# FOLDER keeps the installation between runs. Needs wine, uv and micromamba, on x86_64 Linux. Tried with Wine 8.
set -euo pipefail
project=$(realpath "$(dirname "$0")/../../..")
dir=$(realpath -m "$1")
shift
site=$dir/venv/Lib/site-packages
runtime=$site/deepseek_harness_runtime/runtime

if ! command -v wine >/dev/null && command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends wine wine64
fi
for program in wine uv micromamba; do
  command -v "$program" >/dev/null || { echo "$program is not installed: see docs/reliability.md" >&2; exit 1; }
done

export WINEPREFIX=$dir/prefix WINEDEBUG=-all LC_ALL=C.UTF-8 WINEPATH="Z:$dir/venv/Scripts;Z:$dir/conda"
# Use Microsoft's C runtime, from conda. Wine's own `_locking` sets no errno, which breaks every contended lock.
export WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe=;ucrtbase=n,b'

# Windows programs get a pipe, since Wine cannot give them every kind of Unix descriptor.
windows() { wine "$@" </dev/null 2>&1 | cat; }
install() { uv pip install -q --python-platform windows --python-version 3.11 --target "$site" "$@"; }

install_python() {
  CONDA_OVERRIDE_WIN=10 micromamba create -q -y -r "$dir/mamba" -p "$dir/conda" --platform win-64 -c conda-forge \
    python=3.11 nodejs=22
  rm -rf "$dir/conda/lib" "$dir/conda/bin"  # pip, laid out for Linux. To Windows, `lib` is the same name as `Lib`.
  windows winecfg -v win10
  windows "$dir/conda/python.exe" -m venv --without-pip "Z:$dir/venv"
}

install_project() {
  uv build -q --project "$project" --all-packages --wheel --clear -o "$dir/wheels"
  install "$dir"/wheels/*.whl deepseek-harness-runtime-bin==0.2.1rc2 \
    pytest pytest-timeout pytest-xdist hypothesis playwright distlib
}

# uv makes Linux scripts, so the .exe launchers are made here.
install_launchers() {
  windows python -c "
import sysconfig
from distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sysconfig.get_path('scripts'))
maker.variants = {''}
maker.make_multiple(['dsh = deepseek_harness_runtime:main', 'dsh-recovery = dsh_recovery_core.cli:main'])
maker.make('pwsh = portable_shell:as_powershell')"
  # Wine has no PowerShell, so the tests' stand-in for a shell takes its name.
  printf 'Z:%s\n' "$project"/packages/{recover-context,integration}/tests > "$site/stand_in.pth"
}

# dsh's exe embeds Node 24, which aborts under Wine 8. So its files are unpacked, for the wheel's `node` mode to run.
unpack_dsh() {
  python3 - "$runtime" <<'PY'
import json, pathlib, sys
runtime = pathlib.Path(sys.argv[1])
data = (runtime / "deepseek-harness-sdk-runtime-win-x64.exe").read_bytes()
def asset(name):
    at = data.rindex(len(name).to_bytes(8, "little") + name) + 8 + len(name)
    return data[at + 8 : at + 8 + int.from_bytes(data[at : at + 8], "little")]
archive = asset(b"__pkg_archive__")
for name, (start, size) in json.loads(asset(b"__pkg_manifest__"))["offsets"].items():
    path = runtime / name.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(archive[start : start + size])
PY
  # web-fix.yml makes this repair only inside the exe.
  local nested=$runtime/node/node_modules/@deepseek-ai/dsh/node_modules/@deepseek-ai
  cp -r "$nested/dsh-host-directory-picker-browse/node_modules/@deepseek-ai/dsh-host-directory-picker" "$nested/"
  echo 'import os; os.environ["DSH_RUNTIME_MODE"] = "node"' > "$site/wine_dsh.pth"  # the test driver drops DSH_*
  # Under Wine 8, Node cannot connect with TCP keep-alive on, so dsh could not reach the model.
  echo "require('net').Socket.prototype.setKeepAlive = function () { return this }" > "$dir/keepalive.cjs"
}

cmp -s "$0" "$dir/ready" || rm -rf "$dir/ready" "$dir/conda" "$dir/venv"  # this script has changed
# Wine's services inherit the first client's output and would hold a pipe open for ever, so they are started apart.
mkdir -p "$WINEPREFIX"
wineserver -p </dev/null >/dev/null 2>&1
trap 'wineserver -k' EXIT  # ends only the programs of this prefix
wine wineboot </dev/null >/dev/null 2>&1

[ -e "$dir/ready" ] || install_python
install_project
[ -e "$dir/ready" ] || { install_launchers; unpack_dsh; cp "$0" "$dir/ready"; }

unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX='C:\pyc' NODE_COMPILE_CACHE='C:\v8' NODE_OPTIONS="--require Z:$dir/keepalive.cjs"
windows "$@"
