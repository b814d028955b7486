add_library(gpuprim_cpu STATIC workers.c)
target_link_libraries(gpuprim_cpu PUBLIC gpuprim_kernels_common Threads::Threads)
