#!/usr/bin/env bash
# conformance.sh REFOPS FOLDER: under FOLDER, every got.*.npy beside a case.txt must be accepted,
# and every wrong.*.npy rejected.
refops=$1 vectors=$2
passed=0 failed=0

if [[ ! -d $vectors ]]; then
    echo "skipped: conformance, since there is no folder $vectors (set VECTORS)"
    echo "0 passed, 0 failed, 1 skipped"
    exit 0
fi

expect() {
    local wanted=$1 report
    shift
    report=$("$refops" verify "$@" 2>&1 </dev/null)
    local status=$?
    if [[ $status == "$wanted" ]]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'wanted status %s, got %s, from verify %s\n%s\n' "$wanted" "$status" "$*" "$report"
    fi
}

folders=0 faults=0
while IFS= read -r -d '' case_file; do
    folder=${case_file%/case.txt}
    folders=$((folders + 1))
    expect 0 "$folder"
    for wrong in "$folder"/wrong.*.npy; do
        [[ -e $wrong ]] || continue
        output=${wrong##*/wrong.}
        faults=$((faults + 1))
        expect 1 "$folder" "got.${output%.npy}=$wrong"
    done
done < <(find -H "$vectors" -name case.txt -print0 | sort -z)

echo "$folders folders to accept, $faults wrong results to reject"
echo "$passed passed, $failed failed, 0 skipped"
[[ $failed == 0 && $folders != 0 ]]
