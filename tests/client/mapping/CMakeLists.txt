gpuprim_add_test(mapping SOURCES arrays.c buffers.c own_side.c ../array/fixture.c ../../server/service/people.c
                 LIBRARIES gpuprim_test_daemon gpuprim_test_clients ${CMAKE_DL_LIBS})
add_dependencies(test-mapping faulty-gpuprimd)
