# Makes the targets of kernels/cuda from the same sources, for the CPU. See README.md.
set(back_end ${PROJECT_SOURCE_DIR}/kernels/cuda)
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS ${back_end}/*.c)
file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS ${back_end}/*.cu)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${back_end}/*.h ${back_end}/*.cuh ${back_end}/../arithmetic/*.h)
list(FILTER host_sources EXCLUDE REGEX "/nvrtc_main.c$")
list(FILTER device_sources EXCLUDE REGEX "/cub_[^/]*$")

# AddressSanitizer knows nothing of the fibers' stacks, so it leaves them alone.
if(GPUPRIM_SANITIZE MATCHES "address")
  set(address_options -fsanitize=address --param=asan-stack=0)
endif()

add_library(gpuprim_emulator SHARED machine.cpp runtime.cpp virtual_memory.c)
target_compile_features(gpuprim_emulator PRIVATE cxx_std_17)
target_compile_options(gpuprim_emulator PRIVATE -Wall -Wextra $<$<BOOL:${GPUPRIM_WERROR}>:-Werror> ${address_options})
target_include_directories(gpuprim_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpuprim_emulator PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_library(gpuprim_emulated_driver SHARED driver.c virtual_memory.c)
target_include_directories(gpuprim_emulated_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(gpuprim_emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
                                                         LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
string(JOIN " " compiler ${CMAKE_CXX_COMPILER} -std=gnu++17 -pipe -fPIC -fno-exceptions -fno-gnu-unique -fwrapv
       -fno-semantic-interposition -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fsanitize=alignment,bounds
       -fno-sanitize-recover=all ${address_options})
configure_file(compile ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gpuprim-nvrtc @ONLY)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
add_custom_target(gpuprim-nvrtc)

# A library of its own, since all its thread-local storage is taken for shared memory.
function(gpuprim_add_emulated_kernels target)
  set(compile ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gpuprim-nvrtc)
  add_library(${target} SHARED)
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(OUTPUT ${object} COMMAND ${compile} --ahead ${object} ${source}
                       DEPENDS ${compile} ${source} DEPFILE ${object}.d)
    target_sources(${target} PRIVATE ${object})
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_options(${target} PRIVATE -fsanitize=alignment)
  target_link_libraries(${target} PUBLIC gpuprim_emulator)
endfunction()

gpuprim_add_emulated_kernels(gpuprim_emulated_kernels ${device_sources} ${GPUPRIM_PRIMITIVES_UNIT}
                             ${CMAKE_CURRENT_SOURCE_DIR}/cub_primitives.cu)
# The primitives' steps call back into the program, which need not have them if it runs none.
target_link_options(gpuprim_emulated_kernels INTERFACE LINKER:--allow-shlib-undefined)
add_library(gpuprim_cuda STATIC ${host_sources} cub_scan.c)
target_link_libraries(gpuprim_cuda PUBLIC gpuprim_lang gpuprim_emulated_kernels)
file(GLOB_RECURSE embedding CONFIGURE_DEPENDS ${back_end}/expression/*.c)
set_source_files_properties(${back_end}/scan/source.c ${embedding} PROPERTIES OBJECT_DEPENDS "${headers}")
gpuprim_describe_code("75-real;80-real;90;120-real")
set_source_files_properties(${back_end}/device/device.c PROPERTIES COMPILE_DEFINITIONS "${GPUPRIM_CODE_DEFINITIONS}")
