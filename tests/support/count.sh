# How every shell test counts. It sources this file, checks with `expect` and `tally`, and ends with
# `finish`, which prints the line that every test program ends with too.
passed=0 failed=0 skipped=0

# expect STATUS PATTERN COMMAND...: one check, that the command exits so and its output matches the
# regex. The output is left in $output.
expect() {
    local status=$1 pattern=$2 actual=0
    shift 2
    output=$("$@" 2>&1) || actual=$?
    if [[ $actual == "$status" && $output =~ $pattern ]]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'FAILED: %s\n  wanted status %s and /%s/, got status %s and:\n%s\n' \
            "$*" "$status" "$pattern" "$actual" "$output"
    fi
}

# tally COMMAND...: shows a command that does its own counting, and adds its counts.
tally() {
    local log status
    log=$(mktemp)
    echo "-- $*"
    "$@" 2>&1 | tee "$log"
    status=${PIPESTATUS[0]}
    add_counts "$status" "$log"
    rm "$log"
}

# add_counts STATUS LOG: adds the log's last "N passed, N failed, N skipped" line, and leaves its
# numbers in $its_passed and so on. A status other than 0, or a log that counts nothing, is a failure.
add_counts() {
    read -r its_passed _ its_failed _ its_skipped _ < <(
        { echo '0 passed, 0 failed, 0 skipped' && cat "$2"; } |
            grep -aEx '[0-9]+ passed, [0-9]+ failed, [0-9]+ skipped' | tail -n 1
    )
    ((its_failed > 0 || ($1 == 0 && its_passed + its_skipped > 0))) || its_failed=1
    passed=$((passed + its_passed)) failed=$((failed + its_failed))
    skipped=$((skipped + its_skipped))
}

# skip REASON: a check that cannot run here.
skip() {
    skipped=$((skipped + 1))
    echo "skipped: $*"
}

# Ends the test. It fails if a check failed, or if there was no check at all.
finish() {
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0 && passed + skipped > 0))
    exit
}
