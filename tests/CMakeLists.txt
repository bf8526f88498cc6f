find_package(doctest REQUIRED)

if(CMAKE_CROSSCOMPILING)
  set(timeout 9000)
  # qemu-user ignores a limit on the address space.
  set(cases_left_out "random programs*,*address space may*,*system refuses a*,*does not fit is Out*")
else()
  set(timeout 900)
  set(cases_left_out "random programs*")
endif()

# The simulator switches stacks in x86 assembly.
if(WEFT_CUDA AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(WEFT_SIMULATOR ON)
endif()

add_library(weft_test_main OBJECT main.cpp)
weft_options(weft_test_main)
target_link_libraries(weft_test_main PUBLIC doctest::doctest)
# Under Clang 22 and later, doctest would name cases by their lines, which clash within a folder.
target_compile_definitions(weft_test_main PUBLIC DOCTEST_COUNTER=__COUNTER__
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS WEFT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# A doctest program made of the sources in the given folders. Optimising a test takes longer than
# running it, except in the folders that compute reference values.
function(weft_test_program target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${globs})
  add_executable(${target} ${sources})
  weft_unite_folders(${target} ${sources})
  weft_options(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE weft_test_main Threads::Threads)
  target_link_options(${target} PRIVATE ${WEFT_FAST_LINKER})
  list(FILTER sources INCLUDE REGEX "/tests/(oracle|fuzz|accuracy)/")
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1)
  endif()
endfunction()

# weft_test(PROGRAM FOLDERS folder... [WITH VARIABLE=value...]): one CTest entry for each folder
# that has sources. An entry that finds no test case fails.
function(weft_test program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;WITH")
  foreach(folder ${arg_FOLDERS})
    file(GLOB_RECURSE sources ${folder}/*.cpp)
    if(NOT sources)
      continue()
    endif()
    string(JOIN . name ${folder} ${arg_WITH})
    add_test(NAME ${name} COMMAND ${program} --source-file=*/tests/${folder}/*
      "--test-case-exclude=${cases_left_out}")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${arg_WITH}" TIMEOUT ${timeout})
  endforeach()
endfunction()

# The layers, from within.
weft_test_program(weft_unit_tests ir runtime codegen)
weft_may_include(weft_unit_tests tests ir codegen runtime engine)
target_link_libraries(weft_unit_tests PRIVATE
  weft_engine weft_ir weft_runtime weft_codegen_cpu weft_codegen_cuda weft_codegen_llvm)
weft_test(weft_unit_tests FOLDERS ir runtime codegen)

# The engine, from within, with a table of routines of its own. It looks for the compiler module
# beside itself.
weft_test_program(weft_primitive_tests primitives)
weft_may_include(weft_primitive_tests tests ir codegen runtime engine)
target_sources(weft_primitive_tests PRIVATE
  "$<FILTER:$<TARGET_OBJECTS:weft_engine>,EXCLUDE,/routines/table.cpp>")
target_link_libraries(weft_primitive_tests PRIVATE
  weft_runtime weft_codegen_cpu weft_codegen_cuda weft_ir)
set_target_properties(weft_primitive_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(weft_primitive_tests weft)
weft_test(weft_primitive_tests FOLDERS primitives)
weft_test(weft_primitive_tests FOLDERS primitives WITH WEFT_FUSE=0)

# The library, as its users see it.
weft_test_program(weft_tests transforms loops toolbox export engine numpy oracle fuzz accuracy io cuda)
weft_may_include(weft_tests tests)
target_include_directories(weft_tests SYSTEM PRIVATE ${WEFT_XXHASH_INCLUDE_DIRS})
target_link_libraries(weft_tests PRIVATE weft::weft ${CMAKE_DL_LIBS})
weft_test(weft_tests FOLDERS engine numpy fuzz accuracy io)
weft_test(weft_tests FOLDERS engine numpy fuzz io WITH WEFT_SPECIALISE=0)
weft_test(weft_tests FOLDERS engine WITH WEFT_THREADS=1 WEFT_GUARD=front)
weft_test(weft_tests FOLDERS engine WITH WEFT_THREADS=5 WEFT_GUARD=back)
add_test(NAME no_case_fails COMMAND weft_tests --test-case=absent)
set_tests_properties(no_case_fails PROPERTIES WILL_FAIL ON)
# The fuzzer varies the settings by itself.
foreach(seeds 0:300 300:600 1000000:1000200 2000000:2000100)
  add_test(NAME fuzz.${seeds} COMMAND weft_tests "--test-case=random programs*")
  set_tests_properties(fuzz.${seeds} PROPERTIES ENVIRONMENT WEFT_FUZZ_SEEDS=${seeds} TIMEOUT ${timeout})
endforeach()
weft_test(weft_tests FOLDERS transforms loops export)
weft_test(weft_tests FOLDERS transforms/products WITH WEFT_BLAS=0)
weft_test(weft_tests FOLDERS transforms/products WITH WEFT_THREADS=5)
weft_test(weft_tests FOLDERS numpy fuzz WITH WEFT_FUSE=0)
# Unfused, the toolbox's derivatives share their kernels. A sample of them also runs fused.
add_test(NAME toolbox COMMAND weft_tests --source-file=*/tests/toolbox/*
  "--test-case-exclude=toolbox transforms*")
foreach(setting WEFT_FUSE=0 WEFT_TOOLBOX_STRIDE=13)
  add_test(NAME toolbox.${setting} COMMAND weft_tests "--test-case=toolbox transforms*")
  set_tests_properties(toolbox.${setting} PROPERTIES ENVIRONMENT ${setting} TIMEOUT ${timeout})
endforeach()
add_test(NAME toolbox.WEFT_GUARD=back COMMAND weft_tests --test-case=linalg*,fft*)
set_tests_properties(toolbox.WEFT_GUARD=back PROPERTIES ENVIRONMENT WEFT_GUARD=back)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  weft_test(weft_tests FOLDERS engine numpy fuzz accuracy WITH WEFT_TARGET=x86-64-v2)
  foreach(level 2 3)
    add_test(NAME toolbox.fft.v${level} COMMAND weft_tests --test-case=fft*)
    set_tests_properties(toolbox.fft.v${level} PROPERTIES ENVIRONMENT WEFT_TARGET=x86-64-v${level})
  endforeach()
endif()

# These have many kernels in common, which the first to need them compiles.
get_directory_property(sharing TESTS)
list(FILTER sharing INCLUDE REGEX "^(engine|numpy|fuzz|accuracy|toolbox|transforms|loops)")
set_property(TEST ${sharing}
  APPEND PROPERTY ENVIRONMENT WEFT_TEST_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel-cache)

# A program of its own, since it replaces operator new.
weft_test_program(weft_resource_tests resources)
weft_may_include(weft_resource_tests tests)
target_link_libraries(weft_resource_tests PRIVATE weft::weft)
weft_test(weft_resource_tests FOLDERS resources)

add_subdirectory(deployment)
# The rest load Weft into this machine's Python, or run this machine's compiler.
if(CMAKE_CROSSCOMPILING)
  add_subdirectory(cross)
  return()
endif()
if(WEFT_BUILD_PYTHON)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest --quiet -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_property(TEST python PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
    WEFT_TEST_BUILD=${PROJECT_BINARY_DIR})
endif()
if(WEFT_MPI)
  add_subdirectory(sharded)
endif()
add_subdirectory(manual)
add_subdirectory(sanitizers)

add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/run ${PROJECT_BINARY_DIR})
set_property(TEST install PROPERTY ENVIRONMENT
  CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS}"
  "CMAKE_GENERATOR=${CMAKE_GENERATOR}" LIBDIR=${CMAKE_INSTALL_LIBDIR}
  ${WEFT_MPI_TEST_ENVIRONMENT} OMPI_MCA_ess_singleton_isolated=1)
add_test(NAME install.fmt_names
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/fmt_names ${PROJECT_SOURCE_DIR})
add_test(NAME install.vendored COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/run_vendored)
set_property(TEST install.vendored PROPERTY ENVIRONMENT
  CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER} "CMAKE_GENERATOR=${CMAKE_GENERATOR}")
find_program(WEFT_SHLIBDEPS dpkg-shlibdeps)
if(WEFT_SHLIBDEPS AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME install.packages
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/run_packages ${PROJECT_BINARY_DIR})
  set_property(TEST install.packages PROPERTY ENVIRONMENT CPACK=${CMAKE_CPACK_COMMAND})
endif()
# Never built here. It gives clang-tidy and editors the flags for these sources.
add_library(weft_install_consumer OBJECT EXCLUDE_FROM_ALL
  install/consumer.cpp ${PROJECT_SOURCE_DIR}/examples/embed/embed.cpp)
target_link_libraries(weft_install_consumer PRIVATE weft::weft)
if(WEFT_MPI)
  target_sources(weft_install_consumer PRIVATE install/sharded_consumer.cpp)
  target_link_libraries(weft_install_consumer PRIVATE weft::sharded)
endif()

# On a real GPU. Where there is none, it is skipped unless a case fails.
weft_test(weft_tests FOLDERS cuda)
set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION
  "skipped: (there is no CUDA driver|the CUDA driver finds no GPU|this build).*Status: SUCCESS")
if(WEFT_SIMULATOR)
  add_subdirectory(simulator)
endif()
