# The compiled module gpuprim._core. It uses only Python's stable ABI, so one build serves every version from 3.10 on.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gpuprim_core MODULE ${sources})
target_compile_definitions(gpuprim_core PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_include_directories(gpuprim_core SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(gpuprim_core PRIVATE gpuprim_static)
# It carries the library, whose names stay inside, and which leaves a destructor for each thread's exit.
target_link_options(gpuprim_core PRIVATE LINKER:--exclude-libs,ALL,-z,nodelete)
set_target_properties(gpuprim_core PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
