file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gpuprim_cpu STATIC ${sources})
target_link_libraries(gpuprim_cpu PUBLIC gpuprim_kernels_common gpuprim_lang Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB loops CONFIGURE_DEPENDS expression/loops/*.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_library(gpuprim_cpu_avx2 OBJECT scan/blocks.c ${loops})
  target_compile_options(gpuprim_cpu_avx2 PRIVATE -mavx2 -mfma -DBLOCKS_FOR_AVX2 -DLOOPS_FOR_AVX2)
  target_link_libraries(gpuprim_cpu_avx2 PRIVATE gpuprim_types)
  target_link_libraries(gpuprim_cpu PRIVATE gpuprim_cpu_avx2)
endif()

# Line tables alone: tracking the variables of unrolled vector code is slow.
set_source_files_properties(scan/blocks.c PROPERTIES COMPILE_OPTIONS -g1)
# Their loops are meant to be vectorised, and single values reach them in 64-bit words.
set_source_files_properties(host/convert.c expression/box.c scan/operators.c scan/tile.c
  PROPERTIES COMPILE_OPTIONS "-O3;-g1;-fno-trapping-math;-fno-strict-aliasing")
# -O3 would also unroll every function's body, which gains nothing and takes long.
set_source_files_properties(${loops}
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-g1;-fno-trapping-math;-fno-math-errno;-fno-strict-aliasing")
set_source_files_properties(expression/machine.c expression/grid.c
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-strict-aliasing")
