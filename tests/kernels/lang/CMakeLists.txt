# The tests carry the samples' text with them.
add_library(gpuprim_test_samples STATIC)
foreach(name samples solver_samples team_samples update_samples)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name}.h)
  file(READ ${name}.h bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${name}_text.c CONTENT "const char ${name}_text[] = {${bytes}0};\n")
  target_sources(gpuprim_test_samples PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}_text.c)
endforeach()

gpuprim_add_test(lang SOURCES test_bind.c test_check.c test_compile.c test_inputs.c test_lengths.c test_races.c
                              test_update_ways.c
                      LIBRARIES gpuprim_lang gpuprim_test_samples)
gpuprim_add_test(lang-run SOURCES test_run.c runner.c LIBRARIES gpuprim_test_daemon gpuprim_test_samples)
gpuprim_add_test(lang-maps SOURCES test_maps.c LIBRARIES gpuprim_test_daemon gpuprim_test_clients gpuprim_lang)
gpuprim_add_test(lang-pieces SOURCES test_pieces.c runner.c LIBRARIES gpuprim_test_daemon gpuprim_lang)
gpuprim_add_test(lang-solvers SOURCES test_solvers.c runner.c LIBRARIES gpuprim_test_daemon gpuprim_test_samples)
gpuprim_add_test(lang-teams SOURCES test_teams.c runner.c LIBRARIES gpuprim_test_daemon gpuprim_test_samples)
gpuprim_add_test(lang-updates SOURCES test_updates.c runner.c LIBRARIES gpuprim_test_daemon gpuprim_test_samples)
gpuprim_add_test(lang-reductions SOURCES test_reductions.c test_tallies.c runner.c
                                 LIBRARIES gpuprim_test_daemon gpuprim_test_samples gpuprim_lang)
if(GPUPRIM_HAVE_CUDA)
  gpuprim_add_test(lang-nvrtc SOURCES test_nvrtc.c LIBRARIES gpuprim_lang gpuprim_test_samples)
  add_dependencies(test-lang-nvrtc gpuprim-nvrtc)
endif()
