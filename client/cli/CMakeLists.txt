# Apart, so that tests can call them on more values than a command line takes.
file(GLOB sources CONFIGURE_DEPENDS common/*.c)
add_library(gpuprim_cli_numbers OBJECT ${sources})
target_include_directories(gpuprim_cli_numbers PRIVATE $<TARGET_PROPERTY:gpuprim,INTERFACE_INCLUDE_DIRECTORIES>)
file(GLOB sources CONFIGURE_DEPENDS files/*.c)
add_library(gpuprim_cli_arrays OBJECT ${sources})
target_include_directories(gpuprim_cli_arrays PRIVATE $<TARGET_PROPERTY:gpuprim,INTERFACE_INCLUDE_DIRECTORIES>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS formula/*.c)
add_library(gpuprim_cli_formula OBJECT ${sources})
target_include_directories(gpuprim_cli_formula PRIVATE $<TARGET_PROPERTY:gpuprim,INTERFACE_INCLUDE_DIRECTORIES>)

# All but main() and Jansson, which the wheel's command has in another form.
file(GLOB sources CONFIGURE_DEPENDS commands/*.c daemon/*.c)
add_library(gpuprim_cli_code STATIC ${sources})
target_include_directories(gpuprim_cli_code SYSTEM PUBLIC ${JANSSON_INCLUDE_DIRS})
target_link_libraries(gpuprim_cli_code PUBLIC gpuprim_cli_arrays gpuprim_cli_formula gpuprim_cli_numbers gpuprim_inspect
                                              gpuprim_static gpuprim_types m ${CMAKE_DL_LIBS})
set_source_files_properties(commands/doctor.c PROPERTIES COMPILE_DEFINITIONS
  "GPUPRIM_CUDA_VERSION=${GPUPRIM_CUDA_VERSION};GPUPRIM_BUILT_FOR_GPUS=$<TARGET_EXISTS:gpuprim_cuda>")

if(NOT GPUPRIM_ONLY_WHEEL)
  add_executable(gpuprim_cli main.c)
  set_target_properties(gpuprim_cli PROPERTIES OUTPUT_NAME gpuprim)
  target_link_libraries(gpuprim_cli PRIVATE gpuprim_cli_code PkgConfig::JANSSON)
  add_dependencies(gpuprim_cli gpuprimd)
  install(TARGETS gpuprim_cli)
endif()
