# A Criterion program, bin/test-NAME. Link gpuprim_test_daemon to give it a daemon.
# Give all its suites one timeout: Criterion leaks a pending timeout when a shorter one starts.
function(gpuprim_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 TEST "" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${TEST_SOURCES})
  target_link_libraries(test-${name} PRIVATE ${TEST_LIBRARIES} PkgConfig::CRITERION Threads::Threads m)
endfunction()

add_subdirectory(support)
add_subdirectory(proto)
add_subdirectory(kernels)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(examples)
add_subdirectory(fuzz)
if(GPUPRIM_MANUAL) # these test all that is installed
  add_subdirectory(packaging)
  add_subdirectory(systemd)
endif()

if(TARGET gpuprim_emulator)
  foreach(name mapping service) # once the driver is loaded, it is what the library finds
    target_link_libraries(test-${name} PRIVATE -Wl,--no-as-needed gpuprim_emulated_driver)
  endforeach()
  gpuprim_add_emulated_kernels(gpuprim_emulated_samples ${CMAKE_CURRENT_SOURCE_DIR}/emulator/samples.cu)
  gpuprim_add_test(emulator SOURCES emulator/test_emulator.c LIBRARIES gpuprim_emulated_samples)
  gpuprim_add_test(devices SOURCES emulator/test_devices.c LIBRARIES gpuprim_test_shell gpuprim_test_clients)
endif()
