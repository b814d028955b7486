add_library(gpuprim_test_daemon OBJECT daemon.c)
target_link_libraries(gpuprim_test_daemon PUBLIC gpuprim PkgConfig::CRITERION)
add_dependencies(gpuprim_test_daemon gpuprimd)
