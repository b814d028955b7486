# What pip builds: the compiled module, the daemon and the command line, for the wheel to carry beside the Python.
cmake_minimum_required(VERSION 3.22)
project(gpuprim_python LANGUAGES C)

# pip shows this only if the build fails.
message(NOTICE "gpuprim: on Debian or Ubuntu this build needs the packages build-essential pkgconf python3-dev "
               "libuv1-dev libsodium-dev libjansson-dev uthash-dev, and libmsgpack-c-dev or else libmsgpack-dev")
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

set(programs "$ENV{GPUPRIM_WHEEL_PROGRAMS}") # scripts/build-wheel has built them already
if(NOT programs)
  set(GPUPRIM_DAEMON ON CACHE BOOL "")
  set(GPUPRIM_MANUAL OFF CACHE BOOL "")
endif()
if(SKBUILD_PROJECT_VERSION_FULL MATCHES "\\+cpu$") # as packaging/wheel/version.py has decided
  set(GPUPRIM_CUDA OFF CACHE STRING "" FORCE)
  message(WARNING "gpuprim is built without the CUDA toolkit, so it will compute on the CPU alone. To use a GPU, "
                  "install the toolkit 12.8 or later, and build again.")
endif()
set(GPUPRIM_ONLY_WHEEL ON)
add_subdirectory(../.. gpuprim EXCLUDE_FROM_ALL)

add_custom_target(contents ALL DEPENDS gpuprim_core)
install(TARGETS gpuprim_core DESTINATION gpuprim)
if(NOT programs)
  add_dependencies(contents gpuprim_wheel_programs)
  set(programs ${GPUPRIM_WHEEL_FOLDER})
endif()
install(PROGRAMS ${programs}/gpuprimd ${programs}/gpuprim DESTINATION _gpuprim_programs)
install(PROGRAMS ${programs}/gpuprim-nvrtc DESTINATION _gpuprim_programs OPTIONAL)
install(DIRECTORY ${programs}/licenses DESTINATION "${SKBUILD_METADATA_DIR}" OPTIONAL)
