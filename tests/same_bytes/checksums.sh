#!/usr/bin/env bash
# Prints one checksum for each golden folder in a suite's output: checksums.sh FOLDER
set -euo pipefail
export LC_ALL=C
cd "$1"
for folder in */; do
    sum=$(cat "$folder"* | sha256sum)
    echo "${sum%% *}  ${folder%/}"
done
