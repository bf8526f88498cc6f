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
find_path(WEFT_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)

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

# Only CUDA's headers are needed: the driver and NVRTC are opened at run time.
if(WEFT_CUDA)
  find_path(WEFT_CUDA_INCLUDE_DIR nvrtc.h PATH_SUFFIXES include
    HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda)
  if(NOT EXISTS ${WEFT_CUDA_INCLUDE_DIR}/cuda.h)
    message(NOTICE "Weft is built without CUDA: cuda.h and nvrtc.h were not found. "
      "To have it, set CUDA_HOME to a CUDA 12 or 13 toolkit.")
    set(WEFT_CUDA OFF)
  endif()
endif()

if(WEFT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(NOT MPI_FOUND)
    message(STATUS "MPI was not found, so weft::sharded is left out")
    set(WEFT_MPI OFF)
  endif()
endif()
