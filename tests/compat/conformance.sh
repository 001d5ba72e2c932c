# conformance.sh [--onnx] FOLDER...: other projects' results are accepted, and wrong ones rejected.
source "$(dirname "$0")/../support/count.sh"

# Every got.*.npy beside a case.txt must be accepted, and every wrong.*.npy rejected.
judge_folders() {
    local case_file folder wrong name folders=0 faults=0
    while IFS= read -r -d '' case_file; do
        folder=${case_file%/case.txt}
        folders=$((folders + 1))
        expect 0 '' "$REFOPS" verify "$folder"
        for wrong in "$folder"/wrong.*.npy; do
            [[ -e $wrong ]] || continue
            name=${wrong##*/wrong.}
            faults=$((faults + 1))
            expect 1 '' "$REFOPS" verify "$folder" "got.${name%.npy}=$wrong"
        done
    done < <(find -H "$1" -name case.txt -print0 | sort -z)
    echo "$1: $folders folders to accept, $faults wrong results to reject"
    ((folders > 0)) || expect 0 'case.txt' find -H "$1" -name case.txt
}

for source; do
    if [[ $source == --onnx ]]; then
        tally "$PYTHON" "$(dirname "$0")/onnx_data.py"
    elif [[ -d $source ]]; then
        judge_folders "$source"
    else
        skip "there is no folder $source"
    fi
done
finish
