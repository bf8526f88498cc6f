# Stand-ins for the CUDA driver, NVRTC, cuBLAS, cuSOLVER, cuFFT and NCCL. cuda-simulate puts their
# folder on the library path.

function(weft_stand_in target name version)
  add_library(${target} MODULE ${ARGN})
  weft_options(${target})
  weft_may_include(${target} tests runtime)
  target_include_directories(${target} SYSTEM PRIVATE
    ${WEFT_CUDA_INCLUDE_DIR} ${WEFT_XXHASH_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
endfunction()

weft_stand_in(weft_simulator cuda 1 driver.cpp driver_graphs.cpp driver_kernels.cpp
  driver_memory.cpp fiber.cpp grid.cpp machine.cpp memory.cpp module.cpp traffic.cpp
  ${PROJECT_SOURCE_DIR}/runtime/cache/digest.cpp)
if(EXISTS ${WEFT_CUDA_INCLUDE_DIR}/cusolverDn.h AND EXISTS ${WEFT_CUDA_INCLUDE_DIR}/cufft.h)
  target_sources(weft_simulator PRIVATE cublas.cpp cusolver.cpp cufft.cpp)
endif()
set(libraries cublas.so.13 cusolver.so.12 cufft.so.12)
if(EXISTS ${WEFT_CUDA_INCLUDE_DIR}/nccl.h)
  target_sources(weft_simulator PRIVATE nccl.cpp)
  list(APPEND libraries nccl.so.2)
endif()
foreach(library ${libraries})
  file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/lib${library} SYMBOLIC)
endforeach()
foreach(major 12 13)
  weft_stand_in(weft_simulator_nvrtc${major} nvrtc ${major} nvrtc.cpp)
  target_compile_definitions(weft_simulator_nvrtc${major} PRIVATE WEFT_NVRTC_MAJOR=${major})
  add_dependencies(weft_simulator weft_simulator_nvrtc${major})
endforeach()

configure_file(host.hpp . COPYONLY)
configure_file(prelude.inc . COPYONLY)
configure_file(cuda-simulate .. COPYONLY)

add_executable(weft_simulator_tests self_test.cpp)
target_link_libraries(weft_simulator_tests PRIVATE weft_test_main)
target_compile_options(weft_simulator_tests PRIVATE -O0)
target_link_options(weft_simulator_tests PRIVATE LINKER:--wrap=dlopen)
add_executable(weft_check_cubins check_cubins.cpp)
foreach(program weft_simulator_tests weft_check_cubins)
  weft_options(${program})
  weft_may_include(${program} tests runtime)
  target_link_libraries(${program} PRIVATE weft_runtime)
endforeach()

set(simulate ${PROJECT_BINARY_DIR}/tests/cuda-simulate)
add_test(NAME cuda.simulator COMMAND ${simulate} $<TARGET_FILE:weft_simulator_tests>)

# The sample runs on the simulator, and the kernels that it makes then go through the real NVRTC.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/sample-kernels)
add_test(NAME cuda.clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${kernels})
add_test(NAME cuda.simulated
  COMMAND ${simulate} $<TARGET_FILE:weft_tests> --source-file=*/tests/cuda/*)
add_test(NAME cuda.nvrtc COMMAND weft_check_cubins ${kernels} 90)
set_tests_properties(cuda.clean PROPERTIES FIXTURES_SETUP no_kernels)
set_tests_properties(cuda.simulated PROPERTIES FIXTURES_REQUIRED no_kernels FIXTURES_SETUP kernels
  ENVIRONMENT WEFT_DUMP=${kernels} FAIL_REGULAR_EXPRESSION "skipped: ")
set_tests_properties(cuda.nvrtc PROPERTIES FIXTURES_REQUIRED kernels SKIP_RETURN_CODE 77)

add_test(NAME cuda.extremes COMMAND ${simulate} $<TARGET_FILE:weft_tests>
  --source-file=*/extremes.cpp,*/borrowing.cpp,*/selections.cpp,*/compiled_numbers.cpp,*/custom_derivatives.cpp,*/loops.cpp)
add_test(NAME cuda.loops COMMAND ${simulate} $<TARGET_FILE:weft_tests>
  --source-file=*/loops/control.cpp,*/loops/vmap.cpp,*/loops/derivatives.cpp)
add_test(NAME cuda.primitives COMMAND ${simulate} $<TARGET_FILE:weft_primitive_tests>)
add_test(NAME cuda.fuzz COMMAND ${simulate} $<TARGET_FILE:weft_tests> "--test-case=random programs*")
set_tests_properties(cuda.fuzz PROPERTIES ENVIRONMENT WEFT_FUZZ_SEEDS=0:40)

# The audit takes minutes, so CI has a case of each kind of kernel, and one for each kind of flag.
if(WEFT_BUILD_BENCH)
  set(audit ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/audit.py ${PROJECT_BINARY_DIR})
  add_custom_target(cuda_audit USES_TERMINAL COMMAND ${audit})
  add_dependencies(cuda_audit weft_simulator weft_check_cubins weft_gpu_shapes)
  add_custom_target(weft_audited ALL)
  add_dependencies(weft_audited weft_gpu_shapes)
  add_test(NAME cuda.audit
    COMMAND ${audit} "^(transpose|sum_columns_nx64|cumsum_rows_8xn|select_few|add_rows)$")
  add_test(NAME cuda.audit.flags COMMAND ${audit} ^slow_ --flags "lines in a read" "blocks" "times")
  set_tests_properties(cuda.audit cuda.audit.flags PROPERTIES SKIP_RETURN_CODE 77)
endif()

if(WEFT_BUILD_EXAMPLES)
  # Its own project builds it for an installed Weft.
  add_executable(weft_example_embed EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/embed/embed.cpp)
  set_target_properties(weft_example_embed PROPERTIES OUTPUT_NAME embed
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  target_link_libraries(weft_example_embed PRIVATE weft::weft)
  weft_options(weft_example_embed)

  add_custom_target(cuda_suite USES_TERMINAL
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/whole-suite ${PROJECT_BINARY_DIR})
  add_dependencies(cuda_suite weft_simulator weft_check_cubins weft_tests weft_example_deploy
    weft_example_embed weft_example_gcn weft_example_pagerank weft_example_simulation weft_example_tour)
endif()
