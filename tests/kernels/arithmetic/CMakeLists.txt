gpuprim_add_test(arithmetic SOURCES expected.c paths.c LIBRARIES gpuprim_test_scans gpuprim_test_daemon gpuprim_lang)
add_subdirectory(maths)
