add_library(gpuprim_test_definition STATIC definition.c elements.c)
target_link_libraries(gpuprim_test_definition PUBLIC gpuprim gpuprim_test_reference PkgConfig::CRITERION)
# It takes most of these tests' time.
target_compile_options(gpuprim_test_definition PRIVATE -O1 -g1 -fno-sanitize=all)

gpuprim_add_test(expression
  SOURCES forms.c lean.c loops.c merged.c programs.c report.c shapes.c sweep.c compiled.c trial.c unfused.c
  LIBRARIES gpuprim_test_definition gpuprim_cpu gpuprim_test_clients gpuprim_test_scans gpuprim_test_daemon)
gpuprim_add_test(expression-large SOURCES large.c programs.c
  LIBRARIES gpuprim_test_clients gpuprim_test_scans gpuprim_test_daemon)

if(GPUPRIM_HAVE_CUDA)
  gpuprim_add_test(expression-nvrtc SOURCES nvrtc.c LIBRARIES gpuprim_cuda)
  add_dependencies(test-expression-nvrtc gpuprim-nvrtc)
endif()
