#!/bin/sh
# Runs test programs and scripts and adds up their closing "N passed, N failed, N skipped" lines.
# RUNNER, such as valgrind, goes before each program.
set -u
passed=0 failed=0 skipped=0
for test in "$@"; do
    case $test in
    *.sh) output=$(bash "$test" 2>&1) ;;
    *) output=$(${RUNNER:-} "$test" 2>&1) ;;
    esac
    status=$?
    counts=$(printf '%s\n' "$output" |
        sed -n 's/^\([0-9]*\) passed, \([0-9]*\) failed, \([0-9]*\) skipped$/\1 \2 \3/p' | tail -n 1)
    read -r its_passed its_failed its_skipped <<END
${counts:-0 1 0}
END
    [ "$status" = 0 ] || [ "$its_failed" != 0 ] || its_failed=1
    [ "$its_failed" = 0 ] && [ "$its_skipped" = 0 ] || printf '%s\n' "$output"
    printf '%-36s %s ok, %s failing\n' "${test##*/}" "$its_passed" "$its_failed"
    passed=$((passed + its_passed)) failed=$((failed + its_failed))
    skipped=$((skipped + its_skipped))
done
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ] && [ "$passed" != 0 ]
