# Sourced by tests/cli/test_*.sh, which then run in a scratch folder with $REFOPS and $ROOT set.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
REFOPS=${REFOPS:-$ROOT/build/refops}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
passed=0 failed=0 skipped=0

# expect STATUS PATTERN COMMAND...: the command exits so, and its output matches the regex.
expect() {
    local status=$1 pattern=$2 actual
    shift 2
    output=$("$@" 2>&1)
    actual=$?
    if [[ $actual == "$status" && $output =~ $pattern ]]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'FAILED: %s\n  wanted status %s and /%s/, got status %s and:\n%s\n' \
            "$*" "$status" "$pattern" "$actual" "$output"
    fi
}

skip() {
    skipped=$((skipped + 1))
    echo "skipped: $*"
}

finish() {
    echo "$passed passed, $failed failed, $skipped skipped"
    [[ $failed == 0 ]]
}
