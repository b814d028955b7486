add_library(gpuprim_test_reference STATIC ../support/reference.c)
target_link_libraries(gpuprim_test_reference PUBLIC gpuprim_types m)
# It takes most of the scan tests' time.
target_compile_options(gpuprim_test_reference PRIVATE -O3 -fno-sanitize=all)

gpuprim_add_test(kernels
  SOURCES cpu/backend.c cpu/workers.c scalar.c toolchain.c
  LIBRARIES gpuprim_cpu gpuprim_test_reference)

# These use the public API alone, and run on every back end and engine.
add_library(gpuprim_test_scans OBJECT scan/data.c scan/support.c)
target_link_libraries(gpuprim_test_scans PUBLIC gpuprim_test_daemon gpuprim_test_reference)
gpuprim_add_test(scan
  SOURCES scan/cases.c scan/properties.c scan/random.c scan/range.c scan/refusals.c scan/tiers.c
  LIBRARIES gpuprim_test_scans gpuprim_test_clients gpuprim_test_daemon)
gpuprim_add_test(scan-family SOURCES scan/family.c LIBRARIES gpuprim_test_scans gpuprim_test_clients gpuprim_test_daemon)
gpuprim_add_test(scan-large SOURCES scan/large.c LIBRARIES gpuprim_test_daemon)

if(GPUPRIM_HAVE_CUDA)
  gpuprim_add_test(scan-nvrtc SOURCES scan/nvrtc.c LIBRARIES gpuprim_cuda)
  add_dependencies(test-scan-nvrtc gpuprim-nvrtc)
endif()

add_subdirectory(lang)
add_subdirectory(lang/random)
add_subdirectory(trace)
add_subdirectory(folds)
add_subdirectory(primitives)
add_subdirectory(strided)
add_subdirectory(arithmetic)
add_subdirectory(expression)
