# The tests carry the samples' text with them.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS samples.h)
file(READ samples.h bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT samples_text.c CONTENT "const char samples_text[] = {${bytes}0};\n")
add_library(gpuprim_test_samples STATIC ${CMAKE_CURRENT_BINARY_DIR}/samples_text.c)

gpuprim_add_test(lang SOURCES test_bind.c test_compile.c LIBRARIES gpuprim_lang gpuprim_test_samples)
gpuprim_add_test(lang-run SOURCES test_run.c LIBRARIES gpuprim_test_daemon gpuprim_test_samples)
if(GPUPRIM_HAVE_CUDA)
  gpuprim_add_test(lang-nvrtc SOURCES test_nvrtc.c LIBRARIES gpuprim_lang gpuprim_test_samples)
  add_dependencies(test-lang-nvrtc gpuprim-nvrtc)
endif()
