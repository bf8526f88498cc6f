# embed/ is a project of its own, which tests/install/run builds against an installed Weft.

function(weft_example name source)
  add_executable(weft_example_${name} ${source})
  set_target_properties(weft_example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(weft_example_${name} PRIVATE weft::weft)
  weft_options(weft_example_${name})
endfunction()

weft_example(call c/call.c)
set_target_properties(weft_example_call PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(weft_example_call PRIVATE -pedantic)
target_link_options(weft_example_call PRIVATE LINKER:--enable-new-dtags)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  weft_example(${name} ${source})
  if(WEFT_BUILD_TESTS AND NOT name STREQUAL deploy)
    add_test(NAME example.${name} COMMAND weft_example_${name})
    set_tests_properties(example.${name} PROPERTIES
      ENVIRONMENT WEFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel-cache)
  endif()
endforeach()

if(WEFT_BUILD_TESTS)
  add_test(NAME example.deploy.record COMMAND weft_example_deploy record deploy.weft)
  add_test(NAME example.deploy.run COMMAND weft_example_deploy run deploy.weft)
  set_tests_properties(example.deploy.record PROPERTIES
    FIXTURES_SETUP bundle ENVIRONMENT WEFT_CACHE_MAX_MB=0)
  set_tests_properties(example.deploy.run PROPERTIES
    FIXTURES_REQUIRED bundle ENVIRONMENT "WEFT_CACHE_MAX_MB=0;WEFT_COMPILE=0")
endif()

if(WEFT_MPI)
  add_subdirectory(mpi)
endif()
