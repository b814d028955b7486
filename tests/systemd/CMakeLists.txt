gpuprim_add_test(systemd SOURCES test_units.c LIBRARIES gpuprim_test_shell)
target_compile_definitions(test-systemd PRIVATE CMAKE_COMMAND="${CMAKE_COMMAND}")
add_dependencies(test-systemd gpuprim_cli)
