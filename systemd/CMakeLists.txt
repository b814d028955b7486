file(READ life.in life) # of all the services
file(READ confinement.in confinement) # of the system's
set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS life.in confinement.in)

# The daemon's folder is filled in while the service is installed, so that `cmake --install --prefix` counts too.
function(install_units name destination)
  set(daemon_folder "@daemon_folder@")
  set(service ${CMAKE_CURRENT_BINARY_DIR}/${name}.service)
  configure_file(${name}.service.in ${service} @ONLY)
  install(FILES ${name}.socket ${service} DESTINATION ${destination})
  cmake_path(GET service FILENAME file)
  install(CODE "
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
    get_filename_component(daemon_folder \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${prefix}\")
    configure_file(\"${service}\" \"\$ENV{DESTDIR}\${prefix}/${destination}/${file}\" @ONLY NO_SOURCE_PERMISSIONS)")
endfunction()

# systemd looks in lib/, wherever the libraries go. For users' units it looks in share/, under ~/.local too.
install_units(gpuprim lib/systemd/system)
install_units(gpuprim@ lib/systemd/system)
install_units(user/gpuprim share/systemd/user)
install(FILES gpuprim.sysusers DESTINATION lib/sysusers.d RENAME gpuprim.conf)

# Only an example, so that installing never writes outside the prefix, or over an administrator's changes.
install(FILES gpuprim.default TYPE DOC)
