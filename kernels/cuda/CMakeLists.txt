file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cu)
list(FILTER sources EXCLUDE REGEX "/nvrtc_main.c$")
add_library(gpuprim_cuda STATIC ${sources} ${GPUPRIM_PRIMITIVES_UNIT})
target_link_libraries(gpuprim_cuda PUBLIC gpuprim_lang CUDA::cudart_static Threads::Threads)
set_source_files_properties(device/device.c PROPERTIES COMPILE_DEFINITIONS "${GPUPRIM_CODE_DEFINITIONS}")
# Contraction would change the bits of float results.
target_compile_options(gpuprim_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
# Otherwise each of the interpreter's steps would take seven branches to find.
file(GLOB_RECURSE interpreting CONFIGURE_DEPENDS expression/*.cu)
set_source_files_properties(lanes/merged_kernel.cu lanes/replay_kernel.cu ${interpreting}
                            PROPERTIES COMPILE_OPTIONS --jump-table-density=20)
# These hold the text of headers, for NVRTC.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS device/*.h device/*.cuh scan/*.h scan/*.cuh expression/*.h expression/*.cuh
     ../arithmetic/*.h)
file(GLOB_RECURSE embedding CONFIGURE_DEPENDS expression/*.c)
set_source_files_properties(scan/source.c ${embedding} PROPERTIES OBJECT_DEPENDS "${embedded}")

# The only program that loads NVRTC, so that the daemon starts where there is no CUDA.
add_executable(gpuprim-nvrtc nvrtc_main.c)
target_link_libraries(gpuprim-nvrtc PRIVATE CUDA::toolkit ${CMAKE_DL_LIBS})
set_target_properties(gpuprim-nvrtc PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
install(TARGETS gpuprim-nvrtc)
if(GPUPRIM_SANITIZE) # a sanitizer's shadow memory would pass the limit that compilers run under
  target_compile_options(gpuprim-nvrtc PRIVATE -fno-sanitize=all)
  target_link_options(gpuprim-nvrtc PRIVATE -fno-sanitize=all)
endif()
