if(NOT GPUPRIM_HAVE_CUDA)
  message(STATUS "gpuprim: gpuprim-bench is not built, since its peers need CUDA")
  return()
endif()

add_executable(
  gpuprim-bench
  crowd.c daemons.c data.c expressions.c first_result.c formulas.c host.c main.c measure.c member.c mps.c our_side.c
  peer.cu peer_side.c processes.c reference.cu report.c scans.c small.c strides.c supervisor.c toolbox.c
  toolbox_peer.cu)
target_sources(gpuprim-bench PRIVATE groups.c index_list.c runaway.c tuned_peer.cu tuned_side.c)
# Contraction would change the bits of float results.
set_source_files_properties(reference.cu PROPERTIES COMPILE_OPTIONS "--extended-lambda;--fmad=false")
target_compile_options(gpuprim-bench PRIVATE $<$<COMPILE_LANGUAGE:C>:-O3>)
target_link_libraries(gpuprim-bench PRIVATE gpuprim PkgConfig::JANSSON m)
add_subdirectory(loops)
