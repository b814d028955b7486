gpuprim_add_test(proto SOURCES frames.c LIBRARIES gpuprim_proto)
