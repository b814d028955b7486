target_sources(gpuprim-bench PRIVATE rows.c triad.cu)
