# `refops check` loses no option, leaves no old verdict, and lets nothing spoil a report or an input.
source "$(dirname "$0")/../support/cli.sh"
cp "$(dirname "$REFOPS")/tests/cli/faulty.so" .
CASE=(conv src=2x3x9 filter=4x3x3)
check() { "$REFOPS" check --backend ./faulty.so --shrink 0 --no-save "$@"; }
right() { check --algo right "${CASE[@]}" "$@"; }

# Repeated options. wide-wrong is right up to a width of 4.
echo 'conv src=1x2x6 filter=2x2x1' >bad.txt
echo 'conv src=1x2x4 filter=2x2x1' >good.txt
expect 1 '1 passed, 1 failed' check --algo wide-wrong --suite bad.txt --suite good.txt
expect 0 '1 passed, 0 failed' check --algo wide-wrong --suite good.txt --suite good.txt
expect 1 'FAIL wide-wrong: conv src=1x2x6' \
    check --algo wide-wrong --suite random --time 1 --fail-fast --suite bad.txt
expect 1 '1 passed, 1 failed' check --algo skips-last --algo right "${CASE[@]}"
expect 1 'repeat run.*--runs repeat --runs sliced' \
    check --algo beta-zero --runs repeat --runs sliced "${CASE[@]}"
echo 'conv src=1x2x4' >passes.txt
echo 'conv src=1x2x6' >fails.txt
expect 1 'passes.txt:1 expects.*1 passed, 1 failed, 1 skipped' check --algo wide-wrong \
    --suite bad.txt --suite good.txt --strict --expect passes.txt --expect fails.txt
expect 2 '--backend is given twice' right --backend reference
expect 2 '--shard is given twice' right --shard 1/2 --shard 2/2
expect 0 '1 passed' right --backend ./faulty.so --timeout 5 --timeout 9 --threads 1 --threads 2
expect 0 '' right --json one.json --json two.json
expect 0 '"passed": 1' cat one.json
expect 0 '' cmp one.json two.json

# ends_early STATUS PATTERN ARGUMENT...: the reports of an earlier, green run do not outlive this.
ends_early() {
    right --tap r.tap --junit r.xml --json r.json >/dev/null
    FAULTY_OPEN=$wish expect "$1" "$2" "$REFOPS" check "${@:3}" --tap r.tap --junit r.xml --json r.json
    expect 0 '^$' cat r.tap r.xml r.json
}
wish=
ends_early 2 'is no file' --backend ./missing.so
ends_early 2 'needs --backend'
ends_early 2 'no option --bogus' --bogus --count 0
ends_early 2 'no algorithm' --backend ./faulty.so --algo nothing
ends_early 2 'missing.txt' --backend ./faulty.so --suite missing.txt
ends_early 2 'no/r.tap' --backend ./faulty.so --tap no/r.tap
wish=exit
ends_early 1 'called exit' --backend ./faulty.so --no-fork
wish=load-exit
ends_early 1 'called exit' --backend ./faulty.so
ends_early 1 'called exit' --backend ./faulty.so --no-fork
wish=load-_exit
ends_early 1 'no verdict' --backend ./faulty.so
FAULTY_OPEN=unload-_exit expect 1 '0 passed, 1 failed' check --algo skips-last "${CASE[@]}"

# A report never overwrites an input, under any name.
"$REFOPS" golden -o folder "${CASE[@]}" >/dev/null
echo 'conv src=src.npy filter=filter.npy' >folder/suite.txt
ln -s good.txt link.txt
spares() {
    cp "$1" before
    expect 2 'would overwrite' check --algo right "${@:2}"
    expect 0 '' cmp "$1" before
}
spares good.txt --suite good.txt --tap good.txt
spares good.txt --suite good.txt --suite bad.txt --junit link.txt
spares fails.txt --expect fails.txt --json fails.txt
spares faulty.so --json faulty.so
spares folder/case.txt folder --tap folder/case.txt
spares folder/src.npy folder --tap folder/src.npy
spares folder/filter.npy --suite folder/suite.txt --tap ./folder/filter.npy
expect 2 'each report needs its own file' right --tap both --json ./both
expect 2 'only one report' right --tap - --json /dev/stdout
expect 0 '1 passed' right --tap /dev/null --json /dev/null
echo 'anything' >other.txt
expect 0 '' right --tap other.txt
expect 0 '^TAP version' cat other.txt

# Nothing else lands in a report.
ONLY_JSON='^\{[^{]*"passed": 1,.*\}$'
for target in - /dev/stdout; do
    FAULTY_OPEN=banner expect 0 "$ONLY_JSON" eval 'right --json $target 2>/dev/null'
done
FAULTY_OPEN=banner expect 0 '0 skipped$' eval 'right 2>/dev/null'
expect 0 "$ONLY_JSON" eval 'check --algo chatty --no-fork --json - "${CASE[@]}" 2>/dev/null'
for closed in '>&-' '2>&- >/dev/null' '<&- >&- 2>&-'; do
    expect 0 "$ONLY_JSON" eval "check --algo chatty --json r.json ${CASE[*]} 2>/dev/null $closed && cat r.json"
done
expect 2 'standard output is closed' eval 'right --json - >&-'
expect 2 'standard output' eval 'right >/dev/full'
if [[ -d ${TEST_LOCALES:-}/de_DE.UTF-8 ]]; then
    export LOCPATH=$TEST_LOCALES FAULTY_OPEN=locale
    expect 0 '"seconds": [0-9]+\.[0-9]{3},.*"seconds": [0-9]+\.[0-9]{6}\}' right --json -
    expect 0 'time="[0-9]+\.[0-9]{3}"' right --junit -
    expect 1 'the reference is -3\.3079982' check --algo skips-last "${CASE[@]}" data=normal
else
    skip 'no German locale'
fi
finish
