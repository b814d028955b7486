add_library(gpuprim_test_maths STATIC samples.c subjects.c)
target_link_libraries(gpuprim_test_maths PUBLIC m)
set_source_files_properties(subjects.c PROPERTIES COMPILE_OPTIONS "-O3;-g1;-fno-math-errno;-fno-trapping-math")

gpuprim_add_test(maths
  SOURCES accuracy.c every_f32.c exact.c judge.c random.c source.c
  LIBRARIES gpuprim_test_maths gpuprim_kernels_common PkgConfig::MPFR)
gpuprim_add_test(maths-programs
  SOURCES programs.c ../../lang/runner.c
  LIBRARIES gpuprim_test_maths gpuprim_test_daemon)
