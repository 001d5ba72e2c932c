# The golden folders of every released format open whole, and still hold the right bytes.
source "$(dirname "$0")/../support/cli.sh"

for folder in "$ROOT"/golden/format*/*/; do
    results=()
    for lo in "$folder"*.lo.npy; do
        output=$(basename "$lo" .lo.npy)
        results+=("got.$output=$folder$output.npy")
    done
    expect 0 '' "$REFOPS" verify --bits "$folder" "${results[@]}"
done
expect 0 '^[0-9]+ folders reproduced' "$(dirname "$REFOPS")/tests/hostile_host" "$ROOT"/golden/format*/*/

# A stored line generates the same inputs, and the same results.
for suite in "$ROOT"/golden/format*.txt; do
    expect 0 '' "$REFOPS" golden -o "$(basename "$suite" .txt)" --suite "$suite"
    expect 0 '' diff -r -x case.txt -x .refops-files "$(basename "$suite" .txt)" "${suite%.txt}"
done
finish
