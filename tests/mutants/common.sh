# Sourced with $MUTANT set. Runs one faulty kernel, and reads its JSON report.
source "$(dirname "${BASH_SOURCE[0]}")/../support/cli.sh"

# hunt NAME OPTION...: runs the default suite until it fails; the text goes to NAME.txt, the status
# to NAME.status.
hunt() {
    "$MUTANT" "$1" --suite default --fail-fast --no-save --threads 1 --json "$1.json" "${@:2}" \
        >"$1.txt" 2>&1
    echo $? >"$1.status"
}

# field NAME KEY: its value in the failure's entry, or nothing.
field() {
    sed -nE "/\"status\": \"failed\"/s/.*\"$2\": (\"([^\"]*)|([0-9]+)).*/\2\3/p" "$1.json"
}

NOT_SHRUNK=1000000 # counts as large in a median

# The input elements of the smallest failing case. One that cannot shrink has a single element.
shrunk_size() {
    local size
    size=$(field "$1" shrunk_input_elements)
    [[ -n $size ]] || ! grep -q '^FAIL.*elemwise a=1 fn=relu$' "$1.txt" || size=1
    echo "${size:-$NOT_SHRUNK}"
}

median() {
    sort -n | awk '{ value[NR] = $1 } END { print value[int(NR / 2) + 1] }'
}
