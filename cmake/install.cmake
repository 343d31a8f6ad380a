include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pixfuse)

install(TARGETS pixfuse EXPORT pixfuse-targets)
install(EXPORT pixfuse-targets NAMESPACE pixfuse:: DESTINATION ${package_folder})
install(DIRECTORY include/pixfuse TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# pixfuse::io has its own export, so that a program which reads no files needs no libvips.
if(TARGET pixfuse_io)
  install(TARGETS pixfuse_io EXPORT pixfuse-io-targets)
  install(EXPORT pixfuse-io-targets NAMESPACE pixfuse:: DESTINATION ${package_folder})
endif()
if(TARGET pixfuse_cli)
  install(TARGETS pixfuse_cli)
endif()

configure_package_config_file(cmake/install-config.cmake.in pixfuse-config.cmake
  INSTALL_DESTINATION ${package_folder} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(pixfuse-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pixfuse-config.cmake ${PROJECT_BINARY_DIR}/pixfuse-config-version.cmake
  DESTINATION ${package_folder})
