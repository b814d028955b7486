file(GLOB sources CONFIGURE_DEPENDS link/*.c calls/*.c array/*.c)
add_library(gpuprim_objects OBJECT ${sources})
target_include_directories(gpuprim_objects PRIVATE include)
target_link_libraries(gpuprim_objects PRIVATE gpuprim_proto)

# Both libraries are made of one object whose only global symbols are the public ones, so that no inner name can clash
# with a name in a program that links statically.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/gpuprim.o)
add_custom_command(
  OUTPUT ${whole}
  COMMAND ${CMAKE_LINKER} -r -o ${whole} $<TARGET_OBJECTS:gpuprim_objects> $<TARGET_FILE:gpuprim_proto>
          $<TARGET_FILE:gpuprim_types>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole}
  DEPENDS gpuprim_objects $<TARGET_OBJECTS:gpuprim_objects> gpuprim_proto gpuprim_types
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(gpuprim_whole DEPENDS ${whole})

add_library(gpuprim SHARED ${whole})
add_library(gpuprim_static STATIC ${whole})
foreach(library gpuprim gpuprim_static)
  add_dependencies(${library} gpuprim_whole)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME gpuprim LINKER_LANGUAGE C)
  add_library(gpuprim::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/proto/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# The library is never unloaded, since it leaves a destructor for each thread's exit.
set(map ${CMAKE_CURRENT_SOURCE_DIR}/libgpuprim.map)
set_target_properties(gpuprim PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${map})
target_link_options(gpuprim PRIVATE LINKER:--version-script=${map},--no-undefined-version,-z,nodelete)

install(TARGETS gpuprim gpuprim_static EXPORT gpuprim-targets
        LIBRARY COMPONENT library NAMELINK_COMPONENT development
        ARCHIVE COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)

if(GPUPRIM_DAEMON)
  add_subdirectory(cli)
endif()

add_subdirectory(python/core EXCLUDE_FROM_ALL) # pip asks for it
