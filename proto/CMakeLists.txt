pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET GLOBAL msgpack-c msgpack)

# The words and errors, which need no msgpack.
add_library(gpuprim_types STATIC types.c error.c)
target_include_directories(gpuprim_types PUBLIC include)

install(DIRECTORY include/ TYPE INCLUDE)
