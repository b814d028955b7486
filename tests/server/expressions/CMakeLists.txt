file(GLOB sources CONFIGURE_DEPENDS *.c)
gpuprim_add_test(evaluate SOURCES ${sources}
                 LIBRARIES gpuprim_test_daemon gpuprim_test_clients gpuprim_wild_requests gpuprim_kernels_common m)
