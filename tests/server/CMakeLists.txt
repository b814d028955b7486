gpuprim_add_test(server SOURCES lifetime.c memory.c merging.c protocol.c streams.c
                 LIBRARIES gpuprim_test_daemon gpuprim_test_clients)
