gpuprim_add_test(trace SOURCES test_trace.c trace.c workload.c LIBRARIES gpuprim_test_daemon gpuprim_test_clients)
add_dependencies(test-trace faulty-gpuprimd)

if(GPUPRIM_HAVE_CUDA AND TARGET CUDA::cupti)
  add_library(cuda-recorder MODULE recorder.c)
  target_link_libraries(cuda-recorder PRIVATE CUDA::cupti)
  set_target_properties(cuda-recorder PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(test-trace cuda-recorder)
endif()
