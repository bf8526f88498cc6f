# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: weft
  version: 0.1.0

source:
  path: ../..

build:
  script:
    - cmake -S . -B "$SRC_DIR/conda-build" -G Ninja $CMAKE_ARGS -DLLVM_ROOT="$PREFIX"
      -DWEFT_BUILD_TESTS=OFF -DWEFT_BUILD_EXAMPLES=OFF -DWEFT_BUILD_BENCH=OFF -DWEFT_MPI=OFF
    - cmake --build "$SRC_DIR/conda-build" --parallel "$CPU_COUNT"
    - cmake --install "$SRC_DIR/conda-build" --strip

requirements:
  build: [gcc_linux-64, gxx_linux-64, sysroot_linux-64 2.28.*, cmake, ninja, pkg-config]
  host:
    - llvmdev >=19
    - cli11
    - dlpack
    - fmt
    - libzip
    - nlohmann_json
    - sleef
    - xxhash
    - zlib
    - zstd
  run: [libopenblas, libhwy]
  ignore_run_exports:
    from_package: [llvmdev]  # it is linked statically

tests:
  - script:
      - weft info
      - cmake -S tests/install -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX"
      - cmake --build consumer
      - test "$(consumer/consumer)" = "[ 2  6 12]"
    requirements:
      build: [gxx_linux-64, cmake, ninja]
    files:
      source: [tests/install/]

about:
  summary: A JIT-compiling array expression engine
