set(kernel_folder ${PROJECT_SOURCE_DIR}/examples/kernels)
file(GLOB kernel_files ${kernel_folder}/*.c)
add_library(gpuprim_suite STATIC exercises.c problems.c remote.c serial.c)
set_source_files_properties(exercises.c PROPERTIES
  OBJECT_DEPENDS "${kernel_files}" COMPILE_DEFINITIONS KERNEL_FOLDER="${kernel_folder}")
# The benchmark's peer on the CPU, whatever the build type.
set_source_files_properties(serial.c PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(gpuprim_suite PUBLIC gpuprim m)
