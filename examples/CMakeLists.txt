add_executable(prefix_sum prefix_sum.c)
target_link_libraries(prefix_sum PRIVATE gpuprim)

add_executable(option_price option_price.c)
target_link_libraries(option_price PRIVATE gpuprim)

add_executable(event_loop event_loop.c)
target_link_libraries(event_loop PRIVATE gpuprim PkgConfig::SERVER)

# The program holds the text of its kernels.
set(kernel_file ${CMAKE_CURRENT_SOURCE_DIR}/csv_index_kernels.c)
add_executable(csv_index csv_index.c)
set_source_files_properties(csv_index.c PROPERTIES OBJECT_DEPENDS ${kernel_file})
target_compile_definitions(csv_index PRIVATE KERNEL_FILE="${kernel_file}")
target_link_libraries(csv_index PRIVATE gpuprim)

if(GPUPRIM_TESTS)
  add_subdirectory(suite)
endif()
