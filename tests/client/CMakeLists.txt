gpuprim_add_test(client SOURCES abi.c calls.c timing.c waiting.c LIBRARIES gpuprim_test_daemon gpuprim_test_clients)
add_dependencies(test-client event_loop gpuprim_static)

add_executable(client-threads threads.c)
target_link_libraries(client-threads PRIVATE gpuprim_random_program Threads::Threads)

add_subdirectory(array)
add_subdirectory(cli)
add_subdirectory(mapping)
