# What pip builds: the compiled module, for the wheel to carry beside the package's others.
cmake_minimum_required(VERSION 3.22)
project(gpuprim_python LANGUAGES C)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
add_subdirectory(../.. gpuprim EXCLUDE_FROM_ALL)
add_custom_target(module ALL DEPENDS gpuprim_core)
install(FILES $<TARGET_FILE:gpuprim_core> DESTINATION gpuprim)
