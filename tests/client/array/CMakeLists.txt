file(GLOB sources CONFIGURE_DEPENDS *.c)
gpuprim_add_test(array SOURCES ${sources} LIBRARIES gpuprim_test_daemon)
add_dependencies(test-array faulty-gpuprimd)
