# The sample that CI runs under emulation: a few random programs, the bounds of a sort, and kernels
# from another machine.

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fuzz/*.cpp
  ${PROJECT_SOURCE_DIR}/tests/oracle/*.cpp ${PROJECT_SOURCE_DIR}/tests/engine/sort_bounds.cpp)
list(FILTER sources EXCLUDE REGEX "/(oracle_against_numpy|vast_views).cpp$")
add_executable(weft_fuzzer EXCLUDE_FROM_ALL ${sources})
weft_unite_folders(weft_fuzzer ${sources})
weft_options(weft_fuzzer)
weft_may_include(weft_fuzzer tests)
target_compile_options(weft_fuzzer PRIVATE -O0)
target_link_libraries(weft_fuzzer PRIVATE weft_test_main weft::weft)

add_test(NAME short.fuzz COMMAND weft_fuzzer "--test-case=random programs*")
set_tests_properties(short.fuzz PROPERTIES ENVIRONMENT WEFT_FUZZ_SEEDS=0:4)

add_test(NAME short.sort COMMAND weft_fuzzer --source-file=*/sort_bounds.cpp)
set_tests_properties(short.sort PROPERTIES ENVIRONMENT WEFT_GUARD=back)

add_test(NAME short.bundles COMMAND ${WEFT_PYTHON} -B -m unittest test_cross
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST short.bundles PROPERTY ENVIRONMENT
  WEFT_TEST_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/deployment)
