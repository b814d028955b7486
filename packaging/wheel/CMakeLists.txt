# The programs that the Python wheel carries, in the folder wheel/ of the build. They are the usual ones, linked again
# so that they need only the libraries that every Linux has.
add_custom_target(gpuprim_wheel_programs)
set(GPUPRIM_WHEEL_FOLDER ${PROJECT_BINARY_DIR}/wheel CACHE INTERNAL "")

function(gpuprim_add_wheel_program name)
  cmake_parse_arguments(PARSE_ARGV 1 PROGRAM "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM PROGRAM_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(wheel-${name} ${PROGRAM_SOURCES})
  target_link_libraries(wheel-${name} PRIVATE ${PROGRAM_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(wheel-${name} PRIVATE -s)
  set_target_properties(wheel-${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${GPUPRIM_WHEEL_FOLDER})
  add_dependencies(gpuprim_wheel_programs wheel-${name})
endfunction()

# Some systems have only the shared libraries. A wheel then serves the machine that built it, until auditwheel has
# copied them in.
find_library(GPUPRIM_WHEEL_UV NAMES libuv_a.a libuv.a uv HINTS ${SERVER_LIBRARY_DIRS} REQUIRED)
find_library(GPUPRIM_WHEEL_SODIUM NAMES libsodium.a sodium HINTS ${SERVER_LIBRARY_DIRS} REQUIRED)
find_library(GPUPRIM_WHEEL_JANSSON NAMES libjansson.a jansson HINTS ${JANSSON_LIBRARY_DIRS} REQUIRED)

gpuprim_add_wheel_program(gpuprimd SOURCES server/main.c server/manager/none.c
                          LIBRARIES gpuprim_server_code ${GPUPRIM_WHEEL_UV} ${GPUPRIM_WHEEL_SODIUM})
gpuprim_add_wheel_program(gpuprim SOURCES client/cli/main.c LIBRARIES gpuprim_cli_code ${GPUPRIM_WHEEL_JANSSON})
if(GPUPRIM_HAVE_CUDA)
  gpuprim_add_wheel_program(gpuprim-nvrtc SOURCES kernels/cuda/nvrtc_main.c LIBRARIES CUDA::toolkit)
  # From the package _gpuprim_programs to where NVIDIA's wheel has NVRTC, which is one place from CUDA 13 on and another before.
  set(nvidia $ORIGIN/../nvidia)
  set_target_properties(wheel-gpuprim-nvrtc PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH
    "${nvidia}/cu${CUDAToolkit_VERSION_MAJOR}/lib;${nvidia}/cuda_nvrtc/lib;${CUDAToolkit_LIBRARY_DIR}")
else()
  file(REMOVE ${GPUPRIM_WHEEL_FOLDER}/gpuprim-nvrtc) # of an earlier configuration
endif()
