gpuprim_add_test(mapping SOURCES arrays.c buffers.c own_side.c ../array/fixture.c ../../server/service/people.c
                 LIBRARIES gpuprim_test_daemon gpuprim_test_clients ${CMAKE_DL_LIBS})
add_dependencies(test-mapping faulty-gpuprimd)
if(TARGET gpuprim_emulated_driver) # once it is loaded, it is what the library finds
  target_link_libraries(test-mapping PRIVATE -Wl,--no-as-needed gpuprim_emulated_driver)
endif()
