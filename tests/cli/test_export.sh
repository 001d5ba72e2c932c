# golden --format, and results in hex and raw form. tests/cli/export_tools.sh tries the real tools.
source "$(dirname "$0")/../support/cli.sh"
words() { xargs <"$1"; }
# judge FOLDER TEXT
judge() { printf "$2" >got.hex && "$REFOPS" verify "$1" got.dst=got.hex; }

# 1..16 pooled 2x2 is 6 8 14 16.
RAMP=(pool src=1x1x4x4 window=2 data=ramp)
expect 0 'its header is f32.h' "$REFOPS" golden -o f32 --format HEX,bin,c "${RAMP[@]}"
expect 0 '^40c00000 41000000 41600000 41800000$' words f32/dst.hex
expect 0 '^ 00 00 c0 40 00 00 00 41 00 00 60 41 00 00 80 41$' od -An -tx1 f32/dst.hi.bin
expect 0 '' "$REFOPS" golden -o f16 --format hex "${RAMP[@]}" dtype=f16
expect 0 '^4600 4800 4b00 4c00$' words f16/dst.lo.hex
printf '\x80\xff\x00\x7f' >a.bin
expect 0 '' "$REFOPS" golden -o i8 --format hex elemwise a=a.bin:4 fn=identity dtype=i8
expect 0 '^80 ff 00 7f$' words i8/a.hex

# 0.75 is 0x60000000 * 2^(0-31).
expect 0 '' "$REFOPS" golden -o q --format hex conv src=1x1x2 filter=2x1x1 dtype=i8 src_scale=0.75 \
    dst_scale=1 requant=fixed_double
expect 0 '^60000000 60000000$' words q/multiplier.hex
expect 0 '^00000000 00000000$' words q/shift.hex

expect 2 'got.dst.npy is missing' "$REFOPS" verify f32
cp f32/dst.bin f32/got.dst.bin
expect 0 '^PASS' "$REFOPS" verify f32
cp f32/dst.hex f32/got.dst.hex
expect 2 'both f32/got.dst.hex and f32/got.dst.bin' "$REFOPS" verify f32
rm f32/got.dst.bin
expect 0 '^PASS' "$REFOPS" verify f32

expect 0 '^PASS' judge f16 '// 0x00000000\n4600\n4800\n4b00\n4c00\n'
expect 0 '^PASS' judge f16 '\xef\xbb\xbf4600\r\n4800\r\n4B00\r\n4C00'
expect 0 '^PASS' judge f16 '@2 4b_00\t4c00// end\n/* a\n * b **/@00000000 4600/**/4800\n@4\n'
expect 0 '^PASS' judge f16 '0000 4800 4b00 4c00 @0 4600'
expect 0 '^PASS' judge f16 '0x4600 0x4800 0x4b00 0x4c00'
expect 0 '^PASS' judge f16 '00004600 4800 4b00 4c00'
expect 0 '^PASS' judge i8 'ffffff80 ffffffffffffffff 0 0000007f'
expect 1 '1 of 4 elements' judge f16 '4600 4800 4b01 4c00'
expect 1 '1 of 4 elements' judge i8 '80 f 00 7f'
expect 2 'got.hex:3: element 2 is 4bXx, with unknown' judge f16 '4600\n4800\n4bXx\n4c00\n'
expect 2 'element 0 is zzzz' judge f16 'zzzz'
expect 2 'element 0 is 0x00.*prefix' judge f16 '0x00 4800 4b00 4c00'
expect 2 'element 3 is missing: the file has 3 words' judge f16 '4600 4800 4b00'
expect 2 'element 1 is missing' judge f16 '4600 @2 4b00 4c00 @0 4600'
expect 2 'element 0 is missing' judge f16 ''
expect 2 'past the end' judge f16 '4600 4800 4b00 4c00 0000'
expect 2 '@1000 is no address' judge f16 '@1000 4600'
expect 2 '48004600 does not fit f16' judge f16 '48004600 4c004b00'
expect 2 '0080 does not fit i8' judge i8 '0080 ff 00 7f'
expect 2 'too long' judge f16 "$(printf '%0100d' 0)"
expect 2 "'-128' is not" judge i8 '\055128 -1 0 127'
expect 2 'Intel HEX' judge i8 ':0400000080FF007FFE'
expect 2 'never closed' judge i8 '80 ff 00 7f /* '
expect 2 'not ASCII' judge i8 '\xff\xfe8\x000\x00'

# Parameters, the legal indices of a tie, and a hostile path, as a compiler sees them.
printf '\x05\x01\x01\x05' >'*"a??-\é.bin'
expect 0 'golden_2_ties.h' "$REFOPS" golden -o '2 (ties)' --format c pool 'src=*"a??-\é.bin:1x1x2x2' \
    dtype=u8 window=2 stride=1x3 index=window index_dtype=u8 ties=any clamp_max=9
cat >use.c <<'END'
#include "2 (ties)/golden_2_ties.h"
#include "f32/f32.h"
#include <stdio.h>
int main(void)
{
    for (uint8_t index = 0; index < 5; index++)
        printf("%zu ", golden_2_ties_check_index(&index, NULL));
    printf("%d %g %d %g\n", GOLDEN_2_TIES_POOL_STRIDE_W, GOLDEN_2_TIES_CLAMP_MAX, F32_MODE_IS_MAX,
           (double)f32_src[F32_SRC_COUNT - 1]);
    return puts(GOLDEN_2_TIES_CASE) < 0;
}
END
expect 0 '^$' ${CC:-cc} -std=c11 -Wall -Wextra -Werror use.c -o use
expect 0 '^0 1 1 0 1 3 9 1 16.pool src="\*""a\?\?-\\é.bin:1x1x2x2"' ./use

expect 0 'its header is mine.h' "$REFOPS" golden -o f32 --format c --name mine "${RAMP[@]}"
expect 0 '^f32/got.dst.hex f32/mine.h$' echo f32/*.hex f32/*.h
expect 2 "'verilog' is not" "$REFOPS" golden -o x --format c,verilog "${RAMP[@]}"
expect 2 'must be a letter' "$REFOPS" golden -o x --format c --name 'a*/b' "${RAMP[@]}"
expect 2 'needs --format c' "$REFOPS" golden -o x --name a "${RAMP[@]}"
expect 2 'names a folder' "$REFOPS" golden -o x.h --format c "${RAMP[@]}"

# A suite's table, and --accepts. tests/target/check.sh compiles tables and runs them.
echo 'pool src=1x1x4x4 window=2 dtype={i8,f32,i8} mode={max,avg}' >pools.txt
fitted() { "$REFOPS" golden -o fit --suite pools.txt --format c "$@"; }
expect 0 'left out 3 cases.*wrote 1 folder in fit.its table is fit.table.h' \
    fitted --accepts 'pool dtype=i8 mode=avg' --allow round=away
expect 0 'mode=avg.*dtype=i8.*round=away' cat fit/0001-pool/case.txt
cp fit/0001-pool/{,got.}dst.npy
expect 0 '^PASS' "$REFOPS" verify fit/*
expect 0 '1 passed' "$REFOPS" check --backend reference fit/*
expect 2 'takes no case' fitted --accepts conv
expect 2 'colour' fitted --accepts 'pool colour=red'
expect 2 'need --suite' "$REFOPS" golden -o x --accepts pool "${RAMP[@]}"
echo mine >fit/fit.table.h
expect 2 'fit.table.h is in the way' fitted
expect 0 '^mine$' cat fit/fit.table.h
finish
