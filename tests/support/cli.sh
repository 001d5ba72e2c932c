# Sourced by tests of the command, which then run in a scratch folder with $REFOPS and $ROOT set.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
REFOPS=${REFOPS:-$ROOT/build/refops}
source "$ROOT/tests/support/count.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
