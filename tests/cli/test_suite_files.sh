#!/usr/bin/env bash
# Suite files, through the program.
source "$(dirname "$0")/../support/cli.sh"

mkdir 'my suites'
expect 0 '' "$REFOPS" golden -o 'my suites/a b' elemwise a=2x3 fn=relu
printf '\xef\xbb\xbf# saved on Windows\r\nelemwise a="a b/a.npy" fn={relu,tanh}\r\n' >'my suites/ok.txt'
expect 0 '' "$REFOPS" golden -o out --suite 'my suites/ok.txt'
expect 0 '^2$' grep -c '' <(ls out/*/dst.npy)

printf 'elemwise a=2 fn=relu\n\npool src=1x1x4x4 windw=2\n' >bad.txt
expect 2 'bad.txt:3: .*window' "$REFOPS" golden -o out2 --suite bad.txt
printf '# nothing\n' >empty.txt
expect 2 'empty.txt: it holds no case' "$REFOPS" golden -o out2 --suite empty.txt
printf '\xff\xfep\0o\0o\0l\0' >wide.txt
expect 2 'wide.txt.*UTF-16' "$REFOPS" golden -o out2 --suite wide.txt
expect 2 'smoke, default, models and random' "$REFOPS" golden -o out2 --suite smok

# A failed verify names the cause too.
expect 0 '' "$REFOPS" golden -o asked conv src=1x2x6x6 filter=2x2x3x3
expect 0 '' "$REFOPS" golden -o flipped conv src=1x2x6x6 filter=2x2x3x3 flip=1
expect 1 'cause: the filter is flipped' "$REFOPS" verify asked got.dst=flipped/dst.npy
finish
