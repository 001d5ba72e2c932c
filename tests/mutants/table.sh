#!/usr/bin/env bash
# table.sh MUTANT ALLCLOSE: prints the table of docs/evidence/mutants.md.
MUTANT=$1
source "$(dirname "$0")/common.sh"

word() {
    if (($1)); then echo yes; else echo '**no**'; fi
}

"$2" >allclose.txt || exit 1
echo '| Kernel | Fault | `default` | Shrunk to | Cause named | `allclose` | `assert_close` | 1e-3 |'
echo '| --- | --- | --- | --- | --- | --- | --- | --- |'
totals=(0 0 0 0)
while IFS=';' read -r name strict by_dtype loose summary; do
    hunt "$name"
    caught=$(($(<"$name.status") == 1))
    totals=($((totals[0] + caught)) $((totals[1] + strict)) $((totals[2] + by_dtype)) $((totals[3] + loose)))
    size=$(shrunk_size "$name" | tee -a sizes)
    echo "| \`$name\` | $summary | $(word "$caught") | ${size/#$NOT_SHRUNK/not shrunk} | $(field "$name" cause)" \
        "| $(word "$strict") | $(word "$by_dtype") | $(word "$loose") |"
done < <(sed 1d allclose.txt)
echo "| **Caught**, of $(wc -l <sizes) | | ${totals[0]} | median $(median <sizes) |" \
    "| ${totals[1]} | ${totals[2]} | ${totals[3]} |"

"$MUTANT" honest --suite default --no-save >honest.txt
read -r right _ wrong _ < <(tail -n 1 honest.txt)
IFS=';' read -r _ strict by_dtype loose _ <allclose.txt
echo "| **False alarms** | The honest kernel, in $((right + wrong)) cases | $wrong | |" \
    "| $strict | $by_dtype | $loose |"
