#!/usr/bin/env bash
# run.sh TEST...: runs test programs and scripts, one on each processor, and adds up their counts.
# A test's output is shown only if it fails or skips. RUNNER, such as valgrind, goes before each
# program.
set -u
source "$(dirname "$0")/count.sh"
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# run LOG TEST
run() {
    case $2 in
    *.sh) bash "$2" ;;
    *) ${RUNNER:-} "$2" ;;
    esac >"$1" 2>&1
    echo $? >"$1.status"
}
export -f run

for ((n = 1; n <= $#; n++)); do
    printf '%s\0' "$logs/$n" "${!n}"
done | xargs -0 -r -n 2 -P "$(nproc)" bash -c 'run "$@"' run || exit

for ((n = 1; n <= $#; n++)); do
    add_counts "$(<"$logs/$n.status")" "$logs/$n"
    ((its_failed + its_skipped == 0)) || cat "$logs/$n"
    printf '%-36s %s ok, %s failing\n' "${!n##*tests/}" "$its_passed" "$its_failed"
done
finish
