add_library(gpuprim_test_shell STATIC shell.c)
target_link_libraries(gpuprim_test_shell PUBLIC gpuprim_test_daemon PkgConfig::CRITERION)

gpuprim_add_test(cli SOURCES test_cache.c test_connection.c test_files.c test_monitor.c test_run.c test_scan.c
                             test_eval.c test_primitives.c test_sharing.c test_text.c test_group_by.c test_joins.c
                 LIBRARIES gpuprim_test_shell gpuprim_test_clients gpuprim_cli_numbers PkgConfig::JANSSON)
add_dependencies(test-cli gpuprim_cli)
