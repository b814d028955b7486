pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

# Apart, so that tests can call them on more values than a command line takes.
add_library(gpuprim_cli_numbers OBJECT message.c number.c)
target_include_directories(gpuprim_cli_numbers PRIVATE $<TARGET_PROPERTY:gpuprim,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(gpuprim_cli array.c command.c connection.c extents.c info.c input.c main.c npy.c output.c
                           private_daemon.c run.c scan.c scan_request.c text.c)
set_target_properties(gpuprim_cli PROPERTIES OUTPUT_NAME gpuprim)
target_link_libraries(gpuprim_cli PRIVATE gpuprim_cli_numbers gpuprim_static PkgConfig::JANSSON m)
add_dependencies(gpuprim_cli gpuprimd)

install(TARGETS gpuprim_cli)
