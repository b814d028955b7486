gpuprim_add_test(proto SOURCES frames.c patterns.c LIBRARIES gpuprim_proto)
