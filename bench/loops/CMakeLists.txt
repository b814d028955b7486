target_sources(gpuprim-bench PRIVATE flat_twins.cu mesh_twins.cu policies.c rows.c team_twins.cu trial.c)
target_link_libraries(gpuprim-bench PRIVATE gpuprim_suite Threads::Threads)
