# Sourced by scripts that run several checks, show what they print, and end with one total.
passed=0 failed=0 skipped=0
tally_log=$(mktemp)
trap 'rm -f "$tally_log"' EXIT

# tally COMMAND...: adds its last "N passed, N failed, N skipped" line. Any status but 0 fails.
tally() {
    local status its_passed its_failed its_skipped
    echo "-- $*"
    "$@" 2>&1 | tee "$tally_log"
    status=${PIPESTATUS[0]}
    read -r its_passed its_failed its_skipped < <(
        sed -n 's/^\([0-9]*\) passed, \([0-9]*\) failed, \([0-9]*\) skipped$/\1 \2 \3/p' \
            "$tally_log" | tail -n 1
    )
    ((status == 0 || ${its_failed:-0} > 0)) || its_failed=1
    ((passed += ${its_passed:-0}, failed += ${its_failed:-0}, skipped += ${its_skipped:-0}, 1))
}

finish() {
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0 && passed > 0))
}
