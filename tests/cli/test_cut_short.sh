# Runs of `refops check` that do less than was asked must say so, and keep what they found.
source "$(dirname "$0")/../support/cli.sh"
CHECK=("$REFOPS" check --backend "$(dirname "$REFOPS")/tests/cli/faulty.so" --no-save)
NARROW=(conv src=1x2x4 filter=2x2x1)

expect 0 'warning: declines-later took 1 case and then declined later runs \(repeat, new-data, mis' \
    "${CHECK[@]}" --algo declines-later "${NARROW[@]}"
expect 0 '' "${CHECK[@]}" --algo right,declines "${NARROW[@]}"
expect 1 '' grep warning <<<"$output"

# Each of four calls would take the whole --timeout, but the first already uses up the time.
expect 1 '' env FAULTY_ALL_HANG=1 "${CHECK[@]}" --algo right,aligned,within-slack,chatty \
    --time 1 --timeout 1.1 --shrink 0
expect 0 '^1$' grep -c '^FAIL' <<<"$output"

# interrupt SIGNAL process|group ARGUMENT...: signals a run once a kernel hangs in it.
interrupt() (
    set -m # a group of its own
    rm -rf hangs
    # A test that was started in the background would hand on an ignored SIGINT.
    env --default-signal=INT FAULTY_HANGS=hangs \
        "${CHECK[@]}" --algo skips-last,hang "${@:3}" "${NARROW[@]}" "${CASE[@]}" &
    pid=$!
    set +m
    until [[ -e hangs ]] || ! kill -0 $pid; do sleep 0.05; done
    if [[ $2 == group ]]; then kill -s "$1" -- -$pid; else kill -s "$1" $pid; fi
    wait $pid
)
CASE=(conv src=2x3x9 filter=4x3x3)
found='FAIL faulty: the whole run.*FAIL skips-last.*never written.*hang +1 +0 .*Stopped early: it was interrupted.*1 passed, 3 failed'
expect 143 "$found" interrupt TERM process --json r.json
expect 0 '"stopped": "it was interrupted",.*"exit_status": 1,.*"replay"' cat r.json
expect 143 "$found" interrupt TERM group
expect 1 '' grep -E 'note:|crash|closed' <<<"$output"
expect 130 "$found" interrupt INT group
finish
