# `cpack` in the build folder makes one .tar.gz of everything, and a .deb for each component, so
# that a machine which runs from bundles need not have the compiler.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The Weft developers")
set(CPACK_PACKAGE_VENDOR "The Weft developers")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME weft-runtime)
string(REGEX REPLACE "\\.so\\." "" zip_package ${WEFT_ZIP_SONAME})
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS "${zip_package}, libopenblas0, libhwy1t64 | libhwy1")
set(CPACK_DEBIAN_COMPILER_PACKAGE_NAME weft-compiler)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME weft-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "libfmt-dev (>= 9)")

set(CPACK_DEBIAN_SHARDED_PACKAGE_NAME weft-sharded)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib)

include(CPack)
cpack_add_component(runtime DESCRIPTION "The library, its C header and the weft command, which run bundles and exported functions.")
cpack_add_component(compiler DEPENDS runtime DESCRIPTION "The module that compiles CPU kernels.")
cpack_add_component(development DEPENDS runtime compiler
  DESCRIPTION "Headers, and the files for CMake and pkg-config.")
if(WEFT_MPI)
  cpack_add_component(sharded DEPENDS development DESCRIPTION "Arrays over the ranks of an MPI job.")
endif()
