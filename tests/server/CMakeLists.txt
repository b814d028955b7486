file(GLOB sources CONFIGURE_DEPENDS *.c net/*.c objects/*.c queue/*.c)
list(FILTER sources EXCLUDE REGEX "/turns.c$")
gpuprim_add_test(server SOURCES ${sources} LIBRARIES gpuprim_test_daemon gpuprim_test_clients)

gpuprim_add_test(turns SOURCES queue/turns.c LIBRARIES gpuprim_server gpuprim_test_clients)
target_link_options(test-turns PRIVATE LINKER:--wrap=uv_queue_work,--wrap=flock)

add_subdirectory(expressions)
add_subdirectory(service)
