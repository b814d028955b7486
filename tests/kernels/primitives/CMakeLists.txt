gpuprim_add_test(primitives
  SOURCES arrays.c cases.c definitions.c joins.c refusals.c sorting.c
  LIBRARIES gpuprim_test_clients gpuprim_test_scans gpuprim_test_daemon)
gpuprim_add_test(groups SOURCES arrays.c groups.c LIBRARIES gpuprim_test_clients gpuprim_test_scans gpuprim_test_daemon)
