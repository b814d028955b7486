gpuprim_add_test(systemd SOURCES test_activation.c test_notices.c test_units.c
                 LIBRARIES gpuprim_test_installed gpuprim_test_clients)
