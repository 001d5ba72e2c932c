# Each route to refops, as a new user takes it in an empty folder. There are three builds: a git
# clone as it comes, the tarball under flags that would change results, and a static cross build.
source "$(dirname "$0")/../support/cli.sh"
werror=${WERROR:-0} # as in the main build, so that a compiler cache can serve the clone
unset MAKEFLAGS MAKELEVEL MFLAGS BUILD CC CFLAGS CPPFLAGS LDFLAGS PREFIX DESTDIR WERROR LD_LIBRARY_PATH
VERSION=$(sed -n 's/^#define REFOPS_VERSION "\(.*\)"/\1/p' "$ROOT/include/refops/types.h")
USER_C=$ROOT/tests/packaging/user.c
STRICT=(-Wall -Wextra -Wpedantic -Werror)
build() { make -s -j"$(nproc)" "$@"; }
files() { (cd "$1" && find . ! -type d | LC_ALL=C sort | xargs); }
foreign_names() { nm --defined-only "$@" | awk 'NF == 3 && $3 !~ /^refops_/ { print $3 }'; }

# writes_stored_bytes COMMAND...
writes_stored_bytes() {
    rm -rf sums && "$@" golden -o sums --suite "$ROOT/golden/checksummed.txt" >/dev/null &&
        bash "$ROOT/tests/same_bytes/checksums.sh" sums | diff - "$ROOT/golden/checksummed.sha256"
}

# The working tree, committed or not, as a repository of its own.
publish() {
    local git=(git --git-dir="$scratch/origin.git" --work-tree="$ROOT")
    git init -q --bare origin.git && "${git[@]}" add -A &&
        "${git[@]}" -c user.name=refops -c user.email= -c commit.gpgsign=false commit -qm 'The tree'
}

# From a git URL, into a folder with a space in its name.
prefix="$scratch/my prefix"
expect 0 '' publish
expect 0 '' git clone -q "file://$scratch/origin.git" clone
expect 0 '' build -C clone WERROR="$werror"
expect 2 'must be absolute' make -C clone install PREFIX=relative
expect 0 'installed' make -s -C clone install PREFIX="$prefix"
expect 0 "refops-$VERSION.tar.gz" make -C clone dist
expect 0 '^$' git -C clone status --short
expect 1 '' make -q -C clone CFLAGS=-O1
expect 0 '' make -q -C clone
expect 0 '' mv clone moved # nothing that was installed may lean on the sources
expect 0 "^refops $VERSION" "$prefix/bin/refops" --version
expect 0 'wrote layer' "$prefix/bin/refops" golden -o layer conv src=1x3x8x8 filter=4x3x3x3
expect 0 '^PASS' "$prefix/bin/refops" verify layer got.dst=layer/dst.npy
expect 0 'SONAME +librefops.so.0' objdump -p "$prefix/lib/librefops.so"
expect 0 '^$' foreign_names -D "$prefix/lib/librefops.so"
expect 0 '^$' foreign_names -g "$prefix/lib/librefops.a"
expect 0 '^$' mandoc -T lint -W warning "$prefix/share/man/man1/refops.1"
for command in $("$prefix/bin/refops" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p'); do
    expect 0 '' grep -qx ".SS $command" "$prefix/share/man/man1/refops.1"
done

for header in "$prefix"/include/refops.h "$prefix"/include/refops/*.h; do
    expect 0 '^$' cc -std=c11 "${STRICT[@]}" -fsyntax-only -x c "$header"
    expect 0 '^$' c++ -std=c++11 "${STRICT[@]}" -fsyntax-only -x c++ "$header"
done

# pkg-config. Its flags are quoted for a shell, as make would pass them.
expect 0 '^$' cc -ffreestanding -I"$prefix/include" -c "$prefix/share/refops/refops_target.c"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
expect 0 "^$VERSION$" pkg-config --modversion refops
flags=$(pkg-config --cflags --libs refops)
expect 0 '^$' eval "cc -std=c11 ${STRICT[*]} \"\$USER_C\" $flags -o shared"
expect 0 '^$' eval "c++ -std=c++11 ${STRICT[*]} -x c++ \"\$USER_C\" $flags -o shared++"
expect 0 '^$' eval "cc -static \"\$USER_C\" $(pkg-config --static --cflags --libs refops) -o static"
expect 0 'NEEDED +librefops.so.0' objdump -p shared
expect 0 'kept' env LD_LIBRARY_PATH="$prefix/lib" ./shared
expect 0 'kept' env LD_LIBRARY_PATH="$prefix/lib" ./shared++
expect 0 'kept' ./static

# CMake.
expect 0 '' cmake -S "$ROOT/examples" -B out -DCMAKE_PREFIX_PATH="$prefix"
expect 0 '' cmake --build out
expect 0 '100% tests passed, 0 tests failed out of 3' ctest --test-dir out
mkdir future
printf 'cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nfind_package(refops 999 REQUIRED)\n' \
    >future/CMakeLists.txt
expect 1 "version: $VERSION" cmake -S future -B future/out -DCMAKE_PREFIX_PATH="$prefix"

# Uninstalling leaves other people's files.
touch "$prefix/include/refops/mine.h"
expect 0 '' make -s -C moved uninstall PREFIX="$prefix"
expect 0 '^./include/refops/mine.h$' files "$prefix"

# The tarball, where there is no git, as a packager with reckless flags would build it.
mkdir no-git
printf '#!/bin/sh\ntouch "%s/git-was-run"\nexit 127\n' "$scratch" >no-git/git
chmod +x no-git/git
PATH=$scratch/no-git:$PATH
expect 0 '' tar xzf "moved/build/refops-$VERSION.tar.gz"
source=refops-$VERSION
expect 0 '' build -C "$source" CFLAGS='-Ofast -flto -ffp-contract=fast -fsingle-precision-constant' \
    LDFLAGS='-flto -ffast-math -funsafe-math-optimizations'
expect 0 '^installed [^'$'\n'']*$' make --no-print-directory -C "$source" install PREFIX=/usr \
    LIBDIR=/usr/lib/multiarch DESTDIR="$scratch/stage"
expect 1 '' test -e git-was-run
expect 0 '^./usr/bin/refops ./usr/include/refops.h .*multiarch/cmake/refops/.*man1/refops.1 ./usr/share/refops/refops_target.c$' \
    files stage
expect 1 '^$' grep -rIl "$scratch" stage
expect 0 '^$' writes_stored_bytes stage/usr/bin/refops
expect 0 'kept' env LD_LIBRARY_PATH=stage/usr/lib/multiarch ./shared
expect 0 '^$' foreign_names -g stage/usr/lib/multiarch/librefops.a
expect 0 '' cmake -S "$ROOT/examples" -B staged -Drefops_DIR="$scratch/stage/usr/lib/multiarch/cmake/refops"
expect 0 '' cmake --build staged --target linked_static
expect 0 '' make -s -C "$source" uninstall PREFIX=/usr LIBDIR=/usr/lib/multiarch DESTDIR="$scratch/stage"
expect 0 '^$' files stage

if [[ $(cc -dumpmachine) == x86_64* ]]; then
    expect 2 'x87 arithmetic would change results' make -s -C "$source" CC=gcc BUILD=x87 CFLAGS=-mfpmath=387 x87/librefops.a
else
    skip 'the refusal of x87 arithmetic needs an x86-64 compiler'
fi

# A cross build with nothing optional.
if command -v aarch64-linux-gnu-gcc qemu-aarch64 >tools && [[ $(wc -l <tools) == 2 ]]; then
    expect 0 '' build -C "$source" install PREFIX="$scratch/arm" BUILD=arm CC=aarch64-linux-gnu-gcc \
        CFLAGS=-O0 LDFLAGS=-static THREADS=0 FORK=0 PLUGINS=0 SHARED=0
    expect 1 '^$' grep -wE 'fork|dlopen|pthread_create' <(aarch64-linux-gnu-nm -u arm/lib/librefops.a)
    expect 0 '1 passed, 0 failed' qemu-aarch64 arm/bin/refops check --backend plain pool src=1x2x5x5 window=2
    expect 0 '^$' aarch64-linux-gnu-gcc -static "$USER_C" -o static-arm \
        $(PKG_CONFIG_PATH=arm/lib/pkgconfig pkg-config --cflags --libs refops)
    expect 0 'kept' qemu-aarch64 ./static-arm
else
    skip 'the cross build needs aarch64-linux-gnu-gcc and qemu-aarch64'
fi
finish
