gpuprim_add_test(examples SOURCES test_examples.c LIBRARIES gpuprim_test_shell)
add_dependencies(test-examples csv_index option_price prefix_sum)

gpuprim_add_test(suite SOURCES test_definitions.c test_suite.c LIBRARIES gpuprim_suite gpuprim_test_daemon)
