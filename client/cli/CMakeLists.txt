pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_executable(gpuprim_cli array.c command.c connection.c extents.c info.c input.c main.c message.c npy.c number.c
                           output.c private_daemon.c run.c scan.c text.c)
set_target_properties(gpuprim_cli PROPERTIES OUTPUT_NAME gpuprim)
target_link_libraries(gpuprim_cli PRIVATE gpuprim_static PkgConfig::JANSSON m)
add_dependencies(gpuprim_cli gpuprimd)

install(TARGETS gpuprim_cli)
