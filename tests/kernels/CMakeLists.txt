add_subdirectory(lang)
