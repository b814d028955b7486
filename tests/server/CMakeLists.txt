gpuprim_add_test(server SOURCES batching.c lifetime.c limits.c memory.c merging.c protocol.c ring.c sharing.c streams.c
                 LIBRARIES gpuprim_test_daemon gpuprim_test_clients)
