# What pip builds: the client library alone, for the wheel to carry beside the package's modules.
cmake_minimum_required(VERSION 3.22)
project(gpuprim_python LANGUAGES C)

add_subdirectory(../.. gpuprim EXCLUDE_FROM_ALL)
add_custom_target(library ALL DEPENDS gpuprim)
install(FILES $<TARGET_FILE:gpuprim> DESTINATION gpuprim RENAME libgpuprim.so)
