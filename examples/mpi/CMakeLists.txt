weft_example(mpi_histogram mpi_histogram.cpp)
target_link_libraries(weft_example_mpi_histogram PRIVATE MPI::MPI_CXX)

if(TARGET cuda_suite)
  add_dependencies(cuda_suite weft_example_mpi_histogram)
endif()

if(WEFT_BUILD_TESTS)
  set(cache ${CMAKE_CURRENT_BINARY_DIR}/kernel-cache)
  add_test(NAME example.mpi_histogram.empty_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache})
  set_tests_properties(example.mpi_histogram.empty_cache PROPERTIES FIXTURES_SETUP mpi_cache)
  add_test(NAME example.mpi_histogram COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
    $<TARGET_FILE:weft_example_mpi_histogram>)
  set_property(TEST example.mpi_histogram PROPERTY ENVIRONMENT WEFT_CACHE_DIR=${cache}
    ${WEFT_MPI_TEST_ENVIRONMENT})
  # Each kernel is compiled by one rank, and loaded by the other two.
  foreach(compiled RANGE 1 9)
    math(EXPR loaded "2 * ${compiled}")
    list(APPEND shared "compiled ${compiled} kernels and loaded ${loaded}. 0 went wrong")
  endforeach()
  set_tests_properties(example.mpi_histogram PROPERTIES FIXTURES_REQUIRED mpi_cache TIMEOUT 120
    PASS_REGULAR_EXPRESSION "${shared}")
endif()
