gpuprim_add_test(strided
  SOURCES along_axis.c several_axes.c cases.c operands.c overlaps.c properties.c refusals.c ../primitives/arrays.c
          ${PROJECT_SOURCE_DIR}/server/check/overlap.c
  LIBRARIES gpuprim_test_clients gpuprim_test_scans gpuprim_test_daemon)
