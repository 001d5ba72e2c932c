#!/bin/sh
# install.sh install|uninstall. `make install` runs it, with its settings as INSTALL_* variables.
set -eu
umask 022

for folder in "$INSTALL_BINDIR" "$INSTALL_LIBDIR" "$INSTALL_INCLUDEDIR" "$INSTALL_MANDIR" \
    "$INSTALL_DATADIR"; do
    case $folder in
    /*) ;;
    *) echo "$folder: PREFIX and the folders under it must be absolute paths" >&2 && exit 2 ;;
    esac
done
bin=$INSTALL_DESTDIR$INSTALL_BINDIR
lib=$INSTALL_DESTDIR$INSTALL_LIBDIR
include=$INSTALL_DESTDIR$INSTALL_INCLUDEDIR
man=$INSTALL_DESTDIR$INSTALL_MANDIR/man1
data=$INSTALL_DESTDIR$INSTALL_DATADIR/refops
cmake=$lib/cmake/refops
shared=librefops.so.$INSTALL_VERSION

# The CMake package finds the other files by relative paths, so that the tree can be moved.
relative() {
    realpath -ms --relative-to="$INSTALL_LIBDIR" "$1" | sed 's/[\\|&]/\\&/g'
}

# fill TEMPLATE FILE
fill() {
    rm -f "$2"
    sed -e "s|@VERSION@|$INSTALL_VERSION|g" -e "s|@SONAME@|$INSTALL_SONAME|g" \
        -e "s|@LIB_TO_INCLUDE@|$(relative "$INSTALL_INCLUDEDIR")|g" \
        -e "s|@LIB_TO_BIN@|$(relative "$INSTALL_BINDIR")|g" \
        -e "s|@THREAD_FLAGS@|$INSTALL_THREAD_FLAGS|g" "$1" >"$2"
}

# pkg-config parts its flags at spaces and quotes, and takes # for a comment.
escaped() {
    printf '%s\n' "$1" | sed "s/[\\\\ \"'#]/\\\\&/g"
}

pkg_config_file() {
    private="-lm $INSTALL_THREAD_FLAGS"
    cat <<END
libdir=$(escaped "$INSTALL_LIBDIR")
includedir=$(escaped "$INSTALL_INCLUDEDIR")
target_source=$(escaped "$INSTALL_DATADIR/refops/refops_target.c")

Name: refops
Description: Exact references and proven intervals for convolution and pooling kernels
Version: $INSTALL_VERSION
Cflags: -I\${includedir}
Libs: -L\${libdir} -lrefops$([ "$INSTALL_SHARED" = 1 ] || echo " $private")
Libs.private: $private
END
}

install_files() {
    mkdir -p "$bin" "$lib/pkgconfig" "$cmake" "$include/refops" "$man" "$data"
    install -m 755 "$INSTALL_BUILD/refops" "$bin"
    install -m 644 "$INSTALL_BUILD/librefops.a" "$lib"
    if [ "$INSTALL_SHARED" = 1 ]; then
        install -m 755 "$INSTALL_BUILD/$shared" "$lib"
        ln -sf "$shared" "$lib/$INSTALL_SONAME"
        ln -sf "$INSTALL_SONAME" "$lib/librefops.so"
    fi
    install -m 644 include/refops.h "$include"
    install -m 644 include/refops/*.h "$include/refops"
    install -m 644 target/refops_target.c "$data"
    pkg_config_file >"$lib/pkgconfig/refops.pc"
    fill packaging/refops-config.cmake.in "$cmake/refops-config.cmake"
    fill packaging/refops-config-version.cmake.in "$cmake/refops-config-version.cmake"
    fill packaging/refops.1.in "$man/refops.1"
    echo "installed $bin/refops, and the library in $lib"
}

uninstall_files() {
    rm -f "$bin/refops" "$lib/librefops.a" "$lib/librefops.so" "$lib/$INSTALL_SONAME" \
        "$lib/$shared" "$lib/pkgconfig/refops.pc" "$cmake/refops-config.cmake" \
        "$cmake/refops-config-version.cmake" "$include/refops.h" "$man/refops.1" \
        "$data/refops_target.c"
    for header in include/refops/*.h; do
        rm -f "$include/${header#include/}"
    done
    for folder in "$cmake" "$include/refops" "$data"; do
        [ ! -d "$folder" ] || rmdir --ignore-fail-on-non-empty "$folder"
    done
}

"$1_files"
