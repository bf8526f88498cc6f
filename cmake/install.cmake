# Every installed file finds the others by a relative path, so the tree can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)

install(TARGETS weft EXPORT weft-targets LIBRARY COMPONENT runtime)
install(FILES include/weft.h TYPE INCLUDE COMPONENT runtime)
install(TARGETS weft_llvm LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT compiler)
if(TARGET weft_command)
  install(TARGETS weft_command RUNTIME COMPONENT runtime)
endif()
install(DIRECTORY include/weft TYPE INCLUDE COMPONENT development)

install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${package_folder} COMPONENT development)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
  DESTINATION ${package_folder} COMPONENT development)

file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
  COMPONENT development)

if(WEFT_MPI)
  install(TARGETS weft_sharded EXPORT weft-sharded-targets LIBRARY COMPONENT sharded)
  install(DIRECTORY sharded/include/weft TYPE INCLUDE COMPONENT sharded)
  install(EXPORT weft-sharded-targets NAMESPACE weft:: DESTINATION ${package_folder} COMPONENT sharded)
endif()
