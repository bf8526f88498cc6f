# Tests that need processes of their own. Python starts them, and brings NumPy for DLPack.

add_executable(weft_test_subject subject.cpp)
add_library(weft_test_plugin MODULE plugin.cpp)
foreach(name subject plugin)
  weft_options(weft_test_${name})
  target_compile_options(weft_test_${name} PRIVATE -O0)
  target_link_libraries(weft_test_${name} PRIVATE weft::weft)
  # Unlike an RPATH, a RUNPATH gives way to LD_LIBRARY_PATH.
  target_link_options(weft_test_${name} PRIVATE LINKER:--enable-new-dtags)
  set_target_properties(weft_test_${name} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

function(weft_mock_openblas build integer suffix)
  set(target weft_test_openblas_${build})
  add_library(${target} SHARED openblas.cpp)
  weft_options(${target})
  target_compile_definitions(${target} PRIVATE INTEGER=${integer} SUFFIX=${suffix})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME openblas SOVERSION 0
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/openblas/${build})
endfunction()
weft_mock_openblas(narrow std::int32_t "")
weft_mock_openblas(wide std::int64_t "")
weft_mock_openblas(suffixed std::int64_t 64_)

function(weft_is_fit_python result python)
  execute_process(COMMAND ${python} -c "import numpy, sys; assert sys.version_info >= (3, 11)"
    RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(WEFT_PYTHON python3 VALIDATOR weft_is_fit_python)
if(NOT WEFT_PYTHON)
  message(FATAL_ERROR "Weft's tests need Python 3.11 with NumPy: install python3-numpy, or "
    "configure with -DWEFT_BUILD_TESTS=OFF")
endif()

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
if(CMAKE_CROSSCOMPILING)
  set(modules test_bundles.py test_export.py)
endif()
foreach(module ${modules})
  cmake_path(GET module STEM name)
  string(REPLACE test_ deployment. entry ${name})
  add_test(NAME ${entry} COMMAND ${WEFT_PYTHON} -B -m unittest ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${entry} PROPERTIES TIMEOUT ${timeout}
    ENVIRONMENT "WEFT_TEST_BUILD=${PROJECT_BINARY_DIR};WEFT_TEST_PROCESSOR=${CMAKE_SYSTEM_PROCESSOR}")
endforeach()
