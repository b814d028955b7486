# Defines gpuprim::gpuprim, the shared library, and gpuprim::gpuprim_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/gpuprim-targets.cmake")
