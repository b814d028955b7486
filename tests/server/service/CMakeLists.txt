gpuprim_add_test(service SOURCES faults.c fuzzed.c people.c shares.c users.c LIBRARIES gpuprim_test_daemon gpuprim_test_clients)
target_link_libraries(test-service PRIVATE PkgConfig::JANSSON)
add_dependencies(test-service gpuprim_cli)
gpuprim_add_test(soak SOURCES soak.c LIBRARIES gpuprim_test_daemon gpuprim_test_clients gpuprim_wild_requests)
gpuprim_add_test(starting SOURCES machine.c starting.c ${PROJECT_SOURCE_DIR}/server/system/machine.c
                 LIBRARIES gpuprim_test_shell gpuprim_test_clients)
add_dependencies(test-starting gpuprim_cli)
gpuprim_add_test(on-demand SOURCES on_demand.c LIBRARIES gpuprim_test_shell gpuprim_proto)
add_dependencies(test-on-demand gpuprim_cli)
