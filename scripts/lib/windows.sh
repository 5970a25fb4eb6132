# shellcheck shell=bash
# Provides the compiler and the libraries for a Windows build. Needs setup.sh.

: "${root:?}"
mingw=x86_64-w64-mingw32
sysroot=$root/build/mingw

# cross_build NAME SOURCE [CMAKE ARGUMENTS]
cross_build() {
  cmake -B "build-$1" -S "$2" -G Ninja --toolchain "$root/cmake/mingw.cmake" -DCMAKE_BUILD_TYPE=MinSizeRel \
    -DCMAKE_INSTALL_PREFIX="$sysroot" -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "${@:3}"
  cmake --build "build-$1" --parallel "$(nproc)" --target install
}

build_windows_libraries() {
  local name
  for name in fmtlib hwloc pcre2 sqlite3 yaml-cpp; do
    dpkg-source --no-check -x "$name"_*.dsc "$name"
    install -D -m 644 "$name/debian/copyright" "$sysroot/licences/$name.txt"
  done
  cross_build fmt fmtlib -DFMT_TEST=OFF -DFMT_DOC=OFF
  cross_build yaml yaml-cpp -DYAML_CPP_BUILD_TESTS=OFF -DYAML_CPP_BUILD_TOOLS=OFF -DYAML_CPP_BUILD_CONTRIB=OFF
  cross_build pcre2 pcre2 -DPCRE2_SUPPORT_JIT=ON -DPCRE2_BUILD_TESTS=OFF -DPCRE2_BUILD_PCRE2GREP=OFF
  cross_build gtest /usr/src/googletest -DCMAKE_CXX_FLAGS_MINSIZEREL=-O0
  mkdir build-hwloc build-sqlite
  (
    cd build-hwloc || exit
    ../hwloc/configure --host="$mingw" CC="$mingw-gcc-posix" --prefix="$sysroot" --enable-static --disable-shared \
      --disable-io --disable-libxml2 --disable-cairo --disable-plugins
    make -j "$(nproc)" -C hwloc install
    make -C include install
    install -D hwloc.pc "$sysroot/lib/pkgconfig/hwloc.pc"
  )
  (
    cd build-sqlite || exit
    make -f ../sqlite3/Makefile.linux-gcc TOP=../sqlite3 sqlite3.c
    "$mingw-gcc-posix" -O1 -DSQLITE_OMIT_LOAD_EXTENSION -c sqlite3.c
    "$mingw-ar" rcs "$sysroot/lib/libsqlite3.a" sqlite3.o
    cp sqlite3.h "$sysroot/include/"
  )
  # These are headers alone. /usr/include itself must never be on the cross compiler's path.
  cp -r /usr/include/{CL,CLI,nlohmann,spdlog} "$sysroot/include/"
  # Delay-loaded, so that the worker still starts, and can say so, where no driver has installed OpenCL.dll.
  {
    printf 'LIBRARY OpenCL.dll\nEXPORTS\n'
    grep -oP '^cl[A-Z]\w+(?=\()' /usr/include/CL/cl.h | sort -u
  } >OpenCL.def
  "$mingw-dlltool" -d OpenCL.def -y "$sysroot/lib/libOpenCL.a"
}

provide_windows_libraries() {
  install_packages g++-mingw-w64-x86-64-posix make dpkg-dev tcl libgtest-dev libgmock-dev
  [[ -d $root/build/boost ]] || unpack_boost
  [[ ! -e $sysroot/lib/libOpenCL.a ]] || return 0
  local work=$root/build/mingw-download
  echo "Building the libraries for Windows into $sysroot; the log is $work/log" >&2
  fetch_sources "$work" bookworm fmtlib hwloc pcre2 sqlite3 yaml-cpp
  (
    cd "$work" || exit
    build_windows_libraries
  ) >"$work/log" 2>&1
  rm -rf "$work"
}
