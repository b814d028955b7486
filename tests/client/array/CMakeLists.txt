file(GLOB sources CONFIGURE_DEPENDS *.c)
gpuprim_add_test(array SOURCES ${sources} LIBRARIES gpuprim_test_daemon gpuprim_test_clients)
add_dependencies(test-array faulty-gpuprimd)
