add_library(gpuprim_test_daemon OBJECT daemon.c)
target_link_libraries(gpuprim_test_daemon PUBLIC gpuprim PkgConfig::CRITERION)
add_dependencies(gpuprim_test_daemon gpuprimd)

add_executable(faulty-gpuprimd faulty.c)
target_link_libraries(faulty-gpuprimd PRIVATE gpuprim_server)
foreach(function malloc calloc realloc aligned_alloc strdup strndup open_memstream mmap)
  target_link_options(faulty-gpuprimd PRIVATE LINKER:--wrap=${function})
endforeach()

add_library(gpuprim_random_program STATIC random_program.c)
target_link_libraries(gpuprim_random_program PUBLIC gpuprim)

pkg_check_modules(RAW REQUIRED IMPORTED_TARGET GLOBAL jansson ${MSGPACK_MODULE_NAME})
add_library(gpuprim_test_clients STATIC clients.c pipeline.c raw.c)
target_link_libraries(gpuprim_test_clients PUBLIC gpuprim_random_program PkgConfig::RAW PkgConfig::CRITERION)
add_dependencies(gpuprim_test_clients faulty-gpuprimd)

add_library(gpuprim_wild_requests STATIC wild_requests.c)
target_link_libraries(gpuprim_wild_requests PUBLIC gpuprim_proto)
