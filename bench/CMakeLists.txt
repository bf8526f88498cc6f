# Built by bench/run, not by default.

add_executable(weft_bench EXCLUDE_FROM_ALL workloads.cpp)
weft_options(weft_bench)
weft_may_include(weft_bench bench)
target_link_libraries(weft_bench PRIVATE weft::weft)

add_executable(weft_bench_loops EXCLUDE_FROM_ALL
  loops/main.cpp loops/stencils.cpp loops/sweeps.cpp loops/triangular.cpp loops/iterations.cpp
  loops/staged/stencils.cpp loops/staged/sweeps.cpp loops/staged/triangular.cpp
  loops/staged/iterations.cpp)
weft_options(weft_bench_loops)
target_link_libraries(weft_bench_loops PRIVATE weft::weft)

add_executable(weft_bench_numerics EXCLUDE_FROM_ALL numerics/main.cpp)
weft_options(weft_bench_numerics)
weft_may_include(weft_bench_numerics bench)
target_link_libraries(weft_bench_numerics PRIVATE weft::weft)

add_executable(weft_bench_fusion EXCLUDE_FROM_ALL fusion.cpp)
weft_options(weft_bench_fusion)
target_link_libraries(weft_bench_fusion PRIVATE weft::weft)

if(WEFT_MPI)
  add_executable(weft_bench_sharded EXCLUDE_FROM_ALL sharded.cpp)
  weft_options(weft_bench_sharded)
  weft_may_include(weft_bench_sharded examples)
  target_link_libraries(weft_bench_sharded PRIVATE weft::sharded)
endif()

# Packed by scripts/gpu-archive. gpu/cub.cu, its peer, is compiled where it runs.
add_executable(weft_gpu_shapes EXCLUDE_FROM_ALL gpu/shapes.cpp)
weft_options(weft_gpu_shapes)
weft_may_include(weft_gpu_shapes bench)
target_link_libraries(weft_gpu_shapes PRIVATE weft::weft)

# The limits that Weft is measured against get every liberty that Weft denies itself.
add_executable(weft_bench_by_hand EXCLUDE_FROM_ALL
  by_hand/main.cpp by_hand/harness.cpp by_hand/dense.cpp by_hand/indexed.cpp)
weft_may_include(weft_bench_by_hand bench)
add_executable(weft_bench_loops_by_hand EXCLUDE_FROM_ALL
  loops/by_hand/main.cpp loops/by_hand/stencils.cpp loops/by_hand/sweeps.cpp
  loops/by_hand/triangular.cpp loops/by_hand/iterations.cpp)
foreach(target weft_bench_by_hand weft_bench_loops_by_hand)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra $<$<BOOL:${WEFT_WERROR}>:-Werror> -O3 -march=native -ffast-math -fopenmp)
  target_link_options(${target} PRIVATE -ffast-math -fopenmp)
  target_link_libraries(${target} PRIVATE mvec m)
endforeach()

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(Eigen3_FOUND)
  add_executable(weft_bench_eigen EXCLUDE_FROM_ALL eigen.cpp by_hand/harness.cpp)
  add_executable(weft_bench_numerics_eigen EXCLUDE_FROM_ALL numerics/eigen.cpp)
  target_link_libraries(weft_bench_numerics_eigen PRIVATE weft::weft)
  foreach(target weft_bench_eigen weft_bench_numerics_eigen)
    weft_may_include(${target} bench)
    target_compile_options(${target} PRIVATE -O3 -march=native -DNDEBUG -fopenmp)
    target_link_options(${target} PRIVATE -fopenmp)
    target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  endforeach()
endif()

# Its plain loops are compiled as a user's would be.
add_executable(weft_sweep EXCLUDE_FROM_ALL
  sweep/main.cpp sweep/maps.cpp sweep/folds.cpp sweep/indexed.cpp)
weft_options(weft_sweep)
weft_may_include(weft_sweep bench)
target_compile_options(weft_sweep PRIVATE -O3 -march=native)
target_link_libraries(weft_sweep PRIVATE weft::weft)

# Building this target times the start of a program.
add_executable(weft_bench_empty EXCLUDE_FROM_ALL startup/empty.cpp)
foreach(name one_kernel many_kernels)
  add_executable(weft_bench_${name} EXCLUDE_FROM_ALL startup/${name}.cpp)
  target_link_libraries(weft_bench_${name} PRIVATE weft::weft)
endforeach()
add_custom_target(weft_bench_startup USES_TERMINAL
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/startup/measure.py
    $<TARGET_FILE:weft_bench_empty> $<TARGET_FILE:weft_bench_one_kernel>
    $<TARGET_FILE:weft_bench_many_kernels> $<TARGET_FILE:weft>)
