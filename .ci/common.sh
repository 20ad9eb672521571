# Sourced by the scripts here: a scratch folder, a new virtual environment, and timed steps.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$scratch"' EXIT

unset PYTHONPATH GDFAST_SIMD
if [ -d ../shared/data ]; then export GDFAST_DATA=$(realpath ../shared/data); fi
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

debian_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local sudo=$([ "$EUID" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

python3 -m venv "$scratch/venv"
source "$scratch/venv/bin/activate"
pip install --upgrade "pip>=25.1" # for --group
