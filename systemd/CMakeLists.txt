# The service is configured while it is installed, so that `cmake --install --prefix` counts too.
set(service ${CMAKE_CURRENT_BINARY_DIR}/gpuprim.service)
install(CODE "
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
  get_filename_component(daemon_folder \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${prefix}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/gpuprim.service.in\" \"${service}\" @ONLY)")

# systemd looks in lib/, wherever the libraries go.
install(FILES gpuprim.socket ${service} DESTINATION lib/systemd/system)
install(FILES gpuprim.sysusers DESTINATION lib/sysusers.d RENAME gpuprim.conf)
