# Runs what examples/ builds, and a build that has neither fork nor dlopen.
source "$(dirname "$0")/../support/cli.sh"
EXAMPLES=$(dirname "$REFOPS")/examples
none_failed='[0-9]{3} passed, 0 failed, [0-9]+ skipped$'

expect 0 "$none_failed" "$EXAMPLES/linked" --min-cases 500
expect 0 "Usage: $EXAMPLES/linked \[OPTION" "$EXAMPLES/linked" --help
expect 2 'only the backend that is linked' "$EXAMPLES/linked" --backend reference
expect 0 "pointwise .*direct .*$none_failed" \
    "$REFOPS" check --backend "$EXAMPLES/mine.so" --min-cases 500
expect 0 '3 passed, 0 failed, 0 skipped$' "$EXAMPLES/with_check"

# The kernels of the lessons. Winograd's halves underflow on subnormals.
for kernel in im2col winograd; do
    expect 0 "$none_failed" "$REFOPS" check --backend "$EXAMPLES/$kernel.so" --count 500 --seed 1
done
expect 0 '12 passed, 0 failed' "$REFOPS" check --backend "$EXAMPLES/winograd.so" \
    conv 'src=2x63x{1,8,9}' filter=4x63x3 pad=1 'data={subnormal,extreme}' 'seed={1,2}'

# The example with a border fault put in: its report's replay line fails too, and so does verify.
sed 's/iw >= w.input/iw >= w.input - (w.pad_end > 0)/' "$ROOT/examples/my_kernels.c" >broken.c
expect 0 '' ${CC:-cc} -shared -fPIC -I"$ROOT/include" -I"$ROOT/examples" \
    "$ROOT/examples/plugin.c" broken.c -o broken.so
expect 1 'FAIL direct: .*shrunk to [0-9] input elements' "$REFOPS" check --backend broken.so --fail-fast
expect 1 '0 passed, 1 failed' eval "$(sed -n 's/^  replay: //p' <<<"$output")"
expect 1 '^FAIL' "$REFOPS" verify "$(sed -n 's/^  saved: //p' <<<"$output")"

bare=$scratch/bare
expect 0 '' make -s -C "$ROOT" BUILD="$bare" CFLAGS=-O0 FORK=0 PLUGINS=0 THREADS=0 "$bare/refops"
expect 1 '^$' grep -wE 'fork|dlopen|pthread_create' <(nm -u "$bare/refops")
expect 0 '1 passed, 0 failed' "$bare/refops" check --backend plain pool src=1x2x5x5 window=2
expect 2 'built with PLUGINS=0' "$bare/refops" check --backend "$EXAMPLES/mine.so"
finish
