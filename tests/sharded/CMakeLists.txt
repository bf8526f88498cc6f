file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft_sharded_tests ${sources})
weft_unite_folders(weft_sharded_tests ${sources})
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
weft_options(weft_sharded_tests)
weft_may_include(weft_sharded_tests tests examples)
target_compile_options(weft_sharded_tests PRIVATE -O0)
target_compile_definitions(weft_sharded_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(weft_sharded_tests PRIVATE weft::sharded doctest::doctest)

# weft_sharded_test(NAME RANKS COMMAND...). A rank that hangs shows as a timeout.
function(weft_sharded_test name ranks)
  add_test(NAME sharded.${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${ARGN})
  set_tests_properties(sharded.${name} PROPERTIES TIMEOUT 300 PROCESSORS ${ranks})
  set_property(TEST sharded.${name} PROPERTY ENVIRONMENT ${WEFT_MPI_TEST_ENVIRONMENT}
    WEFT_THREADS=1 WEFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel-cache)
endfunction()

foreach(ranks 1 2 3)
  weft_sharded_test(programs.${ranks} ${ranks} $<TARGET_FILE:weft_sharded_tests> --test-case=programs*)
endforeach()
weft_sharded_test(4 4 $<TARGET_FILE:weft_sharded_tests>)
if(WEFT_CUDA)
  weft_sharded_test(simulated 2 ${PROJECT_BINARY_DIR}/tests/cuda-simulate
    $<TARGET_FILE:weft_sharded_tests> "--test-case=an array is split*,rows are read*")
endif()
