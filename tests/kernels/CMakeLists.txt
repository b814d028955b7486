add_library(gpuprim_test_reference STATIC ../support/reference.c)
target_link_libraries(gpuprim_test_reference PUBLIC gpuprim_types m)

gpuprim_add_test(kernels
  SOURCES cpu.c scalar.c toolchain.c workers.c
  LIBRARIES gpuprim_cpu gpuprim_test_reference)

add_subdirectory(lang)
