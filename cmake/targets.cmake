# The kinds of target that Weft is made of.

# The warnings and floating-point rules for all of Weft's code.
function(weft_options target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Werror=switch $<$<BOOL:${WEFT_WERROR}>:-Werror> -ffp-contract=off -fno-fast-math $<$<CONFIG:>:-O2>)
endfunction()

# Most of a source's time goes to its headers, so those of one folder are compiled together. Their
# private names must therefore differ. A source with flags of its own stays apart, and so does one
# that flattens a function, which would take in the whole folder.
function(weft_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC would take each source for a header, in which an unnamed namespace is suspect.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    file(STRINGS ${source} flattens REGEX "gnu::flatten" LIMIT_COUNT 1)
    if(NOT flattens)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# Lets `target` write #include "FOLDER/..." for target/, the given folders and no other. Its include
# root is a folder of links, so an include that crosses the layers the wrong way fails to build.
function(weft_may_include target)
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  file(MAKE_DIRECTORY ${root})
  foreach(folder target ${ARGN})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  endforeach()
  target_include_directories(${target} PRIVATE ${root} ${PROJECT_SOURCE_DIR}/include)
endfunction()

# weft_layer(TARGET SOURCES glob... INCLUDES folder... [EXCEPT regex]): objects for a shared library.
function(weft_layer target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCEPT "SOURCES;INCLUDES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_SOURCES})
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  add_library(${target} OBJECT ${sources})
  weft_unite_folders(${target} ${sources})
  weft_options(${target})
  weft_may_include(${target} ${arg_INCLUDES})
  # Unoptimised, most of the time goes to parsing. The other layers have too few folders to gain.
  if(CMAKE_BUILD_TYPE STREQUAL Debug AND target MATCHES "engine|ir|runtime|llvm")
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)
  endif()
  target_compile_options(${target} PRIVATE
    -ffunction-sections -fdata-sections -fno-semantic-interposition)
  target_link_libraries(${target} PUBLIC fmt::fmt)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Links a shared library that exports only what `version_script` lists. All of them lie in one
# folder, since libweft looks for the compiler module beside itself. None is ever unloaded: threads
# and arrays may outlive the host's dlclose.
function(weft_shared_object target version_script)
  target_link_options(${target} PRIVATE ${WEFT_FAST_LINKER}
    LINKER:--version-script=${version_script},--gc-sections,--as-needed,-Bsymbolic-functions
    LINKER:-z,nodelete)
  # Clang leaves a sanitizer's symbols for the program to define.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${version_script})
endfunction()

# In tests, Open MPI is kept to shared memory, and allowed a container's root and more ranks than
# cores.
set(WEFT_MPI_TEST_ENVIRONMENT
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
  OMPI_MCA_btl_vader_single_copy_mechanism=none PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
