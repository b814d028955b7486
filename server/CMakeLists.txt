# All but main(), so that tests can build a daemon round a back end that delays and fails. A program also links a file
# of manager/, libuv and libsodium, which the wheel's daemon has in another form.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(main|manager/[a-z]+)\\.c$")
add_library(gpuprim_server_code STATIC ${sources})
target_include_directories(gpuprim_server_code SYSTEM PUBLIC ${SERVER_INCLUDE_DIRS})
target_link_libraries(gpuprim_server_code PUBLIC gpuprim_proto gpuprim_cpu gpuprim_lang gpuprim_kernels_common)
if(TARGET gpuprim_cuda)
  target_link_libraries(gpuprim_server_code PUBLIC gpuprim_cuda)
  target_compile_definitions(gpuprim_server_code PRIVATE GPUPRIM_HAVE_CUDA)
endif()

if(GPUPRIM_ONLY_WHEEL)
  return()
endif()

add_library(gpuprim_systemd STATIC manager/systemd.c)
target_link_libraries(gpuprim_systemd PRIVATE gpuprim_types PkgConfig::SYSTEMD)
add_library(gpuprim_server INTERFACE)
target_link_libraries(gpuprim_server INTERFACE gpuprim_server_code gpuprim_systemd PkgConfig::SERVER)

add_executable(gpuprimd main.c)
target_link_libraries(gpuprimd PRIVATE gpuprim_server)
install(TARGETS gpuprimd)
if(TARGET gpuprim_cuda)
  add_dependencies(gpuprimd gpuprim-nvrtc)
endif()
