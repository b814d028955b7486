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
# They take long to build: -O3 gains nothing over this, and -O1 does where they are slow anyway.
set(loop_options -ftree-vectorize -g1 -fno-trapping-math -fno-math-errno -fno-strict-aliasing)
if(GPUPRIM_SANITIZE)
  list(APPEND loop_options -O1 -DLOOPS_INSTRUMENTED)
elseif(TARGET gpuprim_cpu_avx2)
  list(APPEND loop_options "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,gpuprim_cpu>:-O1>")
endif()
set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS "${loop_options}")
set_source_files_properties(expression/machine.c expression/grid.c
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-strict-aliasing")
