gpuprim_add_test(examples SOURCES test_examples.c LIBRARIES gpuprim_test_shell)
add_dependencies(test-examples csv_index prefix_sum)
