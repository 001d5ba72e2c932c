# releases.sh COMMIT...: what was written for each release, oldest first, works with today's build.
source "$(dirname "$0")/../support/cli.sh"
HERE=$ROOT/tests/compat
BUILD=$(dirname "$REFOPS")
STATIC=("$BUILD/librefops.a" -lm -pthread)
SHARED=("$BUILD/librefops.so" "-Wl,-rpath,$BUILD" -lm)
ALL_PASS='[0-9]{2,} passed, 0 failed, [0-9]+ skipped$'

compile() { ${CC:-cc} -std=c11 -D_POSIX_C_SOURCE=200809L -O1 -ffp-contract=off "$@"; }
pytest() { "$PYTHON" -B -m pytest --quiet -p no:cacheprovider "$@"; }

# link NAME FILE...: NAME-static and NAME-shared, from the release's headers and today's libraries.
link() {
    mkdir "$1.objects"
    expect 0 '' compile -Iinclude -Ibackends -r -nostdlib "${@:2}" -o "$1.objects/all.o"
    expect 0 '' compile "$1.objects/all.o" "${STATIC[@]}" -o "$1-static"
    expect 0 '' compile "$1.objects/all.o" "${SHARED[@]}" -o "$1-shared"
}

# refused_header SCRIPT PATTERN: the interface check notices this edit of today's headers.
refused_header() {
    rm -rf edited
    cp -r "$ROOT/include" edited
    sed -i "$1" edited/refops/*.h
    expect 1 "$2" compile -fsyntax-only -Iedited interface.c
}

check_interface() {
    compile -E -P -Iinclude include/refops.h | "$PYTHON" "$HERE/interface.py" >interface.c
    expect 0 '' compile -I"$ROOT/include" interface.c "${STATIC[@]}" -o interface
    expect 0 '' compile -I"$ROOT/include" interface.c "${SHARED[@]}" -o interface
    expect 0 'NEEDED +librefops\.so\.0' objdump -p interface
    expect 1 'refops_suite_free' compile -I"$ROOT/include" interface.c -o interface
    refused_header 's/REFOPS_HSWISH,/& REFOPS_INSERTED,/' 'REFOPS_ADD has changed'
    refused_header 's/has_min, has_max/has_max, has_min/' 'refops_clamp.has_min has changed'
    refused_header 's/char report\[/int64_t inserted; &/' 'refops_verdict has changed'
    refused_header 's/size_t refops_suite_count/int refops_suite_count/' 'refops_suite_count'
}

check_programs() {
    expect 0 '' compile -shared -fPIC -Iinclude examples/{plugin,my_kernels}.c -o plugin.so
    expect 0 "$ALL_PASS" "$REFOPS" check --backend ./plugin.so --min-cases 500
    link linked examples/{linked,my_kernels}.c
    expect 0 "$ALL_PASS" ./linked-static --min-cases 500
    expect 0 "$ALL_PASS" ./linked-shared --suite smoke
    rm -f tests/mutants/{allclose,quantised}.c # programs of their own
    link mutant tests/mutants/*.c
    expect 0 '[0-9]{4} passed, 0 failed, 0 skipped$' ./mutant-shared honest --shard 1/7
    expect 0 '[0-9]{2} passed, 0 failed, 0 skipped$' ./mutant-static honest --suite smoke
    expect 1 ' 1 failed' ./mutant-shared tail-skipped --fail-fast --no-save
}

check_python() {
    rm python/tests/test_structs.py # it uses the package's internals
    tally pytest python/tests
}

# Later features must not reach an open pattern: not in built-in cases, not in the user's own, and
# not through a registry. The user's cases here are random ones over all that refops can compute.
check_first_backend() {
    local accepts every='{conv,conv_backward_data,conv_backward_filter,pool,pool_backward,convpool,elemwise}'
    link first "$HERE/first_backend.c"
    "$REFOPS" check --backend reference --suite random --count 1000 --runs guarded --tap - |
        sed -n 's/^ok [0-9]* - [^ ]* \([^#]*\)$/\1/p' >own.txt
    for accepts in '' '*' "$every *" "$every dtype=* act=*" 'elemwise;pool'; do
        expect 0 "$ALL_PASS" ./first-shared "$accepts" --runs new-act,new-key --no-save --shard 1/7
        expect 0 "$ALL_PASS" ./first-shared "$accepts" --runs new-act --no-save --suite own.txt
        expect 0 '^[0-9]{2,} taken' ./first-shared "$accepts" --registry <own.txt
    done
    tally pytest -p conftest --rootdir . -o pythonpath=python/tests "$HERE/test_first_kernel.py"

    # It can fail: a backend that knows one activation fewer is handed that one.
    sed 's/REFOPS_HSWISH/REFOPS_TANH/' "$HERE/first_backend.c" >earlier.c
    link earlier earlier.c
    expect 1 'knew nothing of this conv->act' ./earlier-shared '' --fail-fast --no-save --shrink 0
}

for release; do
    # A tarball has no history, even if it was unpacked inside another repository.
    if [[ ! -e $ROOT/.git || $(git -C "$ROOT" rev-parse --is-shallow-repository) == true ]]; then
        skip "release $release is taken from git's history, which this copy does not have"
        continue
    fi
    mkdir "$scratch/$release" && cd "$scratch/$release" || exit 1
    expect 0 '' git -C "$ROOT" archive -o "$PWD/release.tar" "$release"
    tar xf release.tar || continue
    check_interface
    check_programs
    check_python
    [[ $release != "$1" ]] || check_first_backend
done
finish
