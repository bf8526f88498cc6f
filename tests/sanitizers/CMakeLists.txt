# What the presets in CMakePresets.json add: short runs for CI, and libFuzzer's targets.

set(parsers npy_header bundle cache_entry)
list(TRANSFORM parsers APPEND .cpp OUTPUT_VARIABLE sources)

# A part of weft_tests, which builds in a fraction of the time.
function(weft_short_tests)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/tests/)
  add_executable(weft_short_tests ${ARGN} ../engine/probes.cpp ../engine/embedding.cpp)
  weft_unite_folders(weft_short_tests ${ARGN})
  weft_options(weft_short_tests)
  weft_may_include(weft_short_tests tests)
  target_link_libraries(weft_short_tests PRIVATE weft_test_main weft::weft)
  add_test(NAME short.engine COMMAND weft_short_tests "--test-case-exclude=*format 1 opens*")
endfunction()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # The oracle is slow here.
  add_test(NAME fuzz.sample COMMAND weft_tests "--test-case=random programs*")
  set_tests_properties(fuzz.sample PROPERTIES ENVIRONMENT WEFT_FUZZ_SEEDS=600:620)
endif()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  weft_short_tests(engine/host.cpp engine/loops.cpp engine/one_value.cpp transforms/compile.cpp)

elseif(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address" AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  weft_short_tests(engine/bad_input.cpp engine/index_errors.cpp io/load_test.cpp
    export/format.cpp)
  set_property(TEST short.engine PROPERTY ENVIRONMENT WEFT_FUZZ_FILES=40)

  target_compile_options(weft_runtime PRIVATE -fsanitize=fuzzer-no-link)
  add_custom_target(weft_parser_fuzzers)
  foreach(parser ${parsers})
    add_executable(fuzz_${parser} ${parser}.cpp)
    weft_may_include(fuzz_${parser} tests engine runtime)
    target_compile_options(fuzz_${parser} PRIVATE -O1 -fsanitize=fuzzer)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${parser} PRIVATE weft_runtime)
    add_dependencies(weft_parser_fuzzers fuzz_${parser})
    add_test(NAME short.${parser} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz-parser
      ${PROJECT_BINARY_DIR} ${parser} -seed=1 -runs=2000)
  endforeach()
  target_sources(fuzz_npy_header PRIVATE
    ${PROJECT_SOURCE_DIR}/engine/io/npy_header.cpp ${PROJECT_SOURCE_DIR}/engine/io/npy_dtype.cpp
    ${PROJECT_SOURCE_DIR}/ir/graph/shape.cpp)

else()
  # Never built. It gives clang-tidy and editors the flags for these sources.
  add_library(weft_parser_fuzzers OBJECT EXCLUDE_FROM_ALL ${sources})
  weft_may_include(weft_parser_fuzzers tests engine runtime)
endif()
