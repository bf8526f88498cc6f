# The system's libraries. Nothing is downloaded; scripts/packages.sh names the Debian packages.

find_package(Threads REQUIRED)
if(NOT TARGET fmt::fmt)
  find_package(fmt 9 REQUIRED GLOBAL)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEFT_SLEEF REQUIRED IMPORTED_TARGET sleef)
pkg_check_modules(WEFT_XXHASH REQUIRED libxxhash>=0.8)
pkg_check_modules(WEFT_ZIP REQUIRED libzip)
find_path(WEFT_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# libzip brings in a cryptography library, which would slow the start of every program. So it is
# opened when an .npz file is, by the name that the linker would have recorded.
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${pkgcfg_lib_WEFT_ZIP_zip} OUTPUT_VARIABLE zip_headers)
if(NOT zip_headers MATCHES "SONAME +([^\n]+)")
  message(FATAL_ERROR "Weft needs libzip as a shared library, not '${pkgcfg_lib_WEFT_ZIP_zip}'")
endif()
set(WEFT_ZIP_SONAME ${CMAKE_MATCH_1})

# A distribution's unversioned LLVM may be too old, so look in the versioned folders first.
if(NOT LLVM_DIR AND NOT LLVM_ROOT)
  set(llvm_folders "")
  foreach(major RANGE 19 30)
    list(APPEND llvm_folders lib/llvm-${major}/lib/cmake/llvm lib64/llvm${major}/lib64/cmake/llvm)
  endforeach()
  find_path(LLVM_DIR LLVMConfig.cmake PATH_SUFFIXES ${llvm_folders})
endif()
find_package(LLVM REQUIRED CONFIG)
if(LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "Weft needs LLVM 19 or newer, but ${LLVM_DIR} has ${LLVM_PACKAGE_VERSION}. "
    "Install llvm-19-dev, and configure with -DLLVM_DIR=/usr/lib/llvm-19/lib/cmake/llvm.")
endif()
message(STATUS "Weft compiles kernels with LLVM ${LLVM_PACKAGE_VERSION}")
