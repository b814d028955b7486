gpuprim_add_test(client SOURCES abi.c calls.c LIBRARIES gpuprim_test_daemon gpuprim_test_clients)
add_dependencies(test-client gpuprim_static)

add_subdirectory(cli)
