/* Each way to build the README's example outside the checkout. */
#include "tests/packaging/installed.h"

INSTALLED_SUITE(library);

#define EXAMPLE                                                                                                        \
  "sed -n '/^```c$/,/^```$/p; /^int main/,$ { /^```$/q }' \"$SOURCE/README.md\" | grep -v '^```' > main.c;"
#define RESULT "3 4 8 9 14"

Test(library, is_found_by_pkg_config_wherever_the_prefix_is_moved) {
  expect_output(EXAMPLE START_DAEMON
                "mv \"$PREFIX\" moved; export PKG_CONFIG_PATH=$(dirname \"$(find \"$PWD\" -name gpuprim.pc)\");"
                "cc -Wall -Wextra -Werror main.c -o shared $(pkg-config --cflags --libs gpuprim);"
                "cc main.c -o static -static $(pkg-config --cflags --libs --static gpuprim);"
                "LD_LIBRARY_PATH=$(pkg-config --variable=libdir gpuprim) ./shared; ./static;"
                "pkg-config --modversion gpuprim",
                RESULT " " RESULT " " GPUPRIM_VERSION);
}

Test(library, is_found_by_find_package) {
  write_text("CMakeLists.txt", "cmake_minimum_required(VERSION 3.22)\n"
                               "project(example C)\n"
                               "find_package(gpuprim 0.1 REQUIRED)\n"
                               "add_executable(shared main.c)\n"
                               "target_link_libraries(shared gpuprim::gpuprim)\n"
                               "add_executable(static main.c)\n"
                               "target_link_libraries(static gpuprim::gpuprim_static)\n");
  expect_output(EXAMPLE START_DAEMON "cmake -B build -G Ninja -DCMAKE_PREFIX_PATH=\"$PREFIX\" >&2; ninja -C build >&2;"
                                     "build/shared; build/static; ldd build/shared | grep -cF \"$PREFIX\"",
                RESULT " " RESULT " 1");
  expect_output("grep -rlIF -e \"$SOURCE/\" -e \"$BUILD/\" \"$PREFIX\"/lib* || true", "");
}

/* pkg-config is shown msgpack-c alone, and the compiler's own record tells which headers were read. */
Test(library, is_fetched_from_git_and_needs_none_of_the_daemons_dependencies) {
  write_text("CMakeLists.txt", "cmake_minimum_required(VERSION 3.22)\n"
                               "project(example C)\n"
                               "include(FetchContent)\n"
                               "FetchContent_Declare(gpuprim GIT_REPOSITORY file://${PROJECT_SOURCE_DIR}/origin\n"
                               "                     GIT_TAG main)\n"
                               "FetchContent_MakeAvailable(gpuprim)\n"
                               "add_executable(example main.c)\n"
                               "target_link_libraries(example gpuprim::gpuprim)\n");
  expect_output("unset ${!GIT_*}; git init -q -b main origin; git -C origin --work-tree=\"$SOURCE\" add -A;"
                "git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=no commit -qm test;"
                "mkdir pc; cp $(pkg-config --path msgpack-c || pkg-config --path msgpack) pc",
                "");
  expect_output(EXAMPLE START_DAEMON
                "export PKG_CONFIG_LIBDIR=$PWD/pc PKG_CONFIG_PATH=;"
                "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug >&2; ninja -C build >&2; build/example",
                RESULT);
  expect_output("ninja -C build -t deps > headers; grep -qF msgpack headers;"
                "grep -E '/(uv|sodium|jansson|sd-daemon|cuda[a-z_]*)\\.h' headers || true;"
                "grep -E '^(CMAKE_CUDA|CUDAToolkit)' build/CMakeCache.txt || true;"
                "objdump -p $(find build -name libgpuprim.so) | awk '/NEEDED/ && $2 !~ /^ld-/ { print $2 }'",
                "libc.so.6");
  expect_output("export PKG_CONFIG_LIBDIR=$PWD/pc PKG_CONFIG_PATH=;"
                "cmake -S \"$SOURCE\" -B alone -G Ninja -DGPUPRIM_DAEMON=OFF >&2; ninja -C alone -n gpuprim >&2",
                "");
}
