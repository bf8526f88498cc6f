# The part that every program loads, which knows no LLVM.
weft_layer(weft_codegen_cpu SOURCES cpu/*.cpp INCLUDES ir codegen)
target_link_libraries(weft_codegen_cpu PUBLIC PkgConfig::WEFT_SLEEF ${CMAKE_DL_LIBS})

set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_target(weft_build_hash
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DLLVM_VERSION=${LLVM_PACKAGE_VERSION}
    -DOUTPUT=${generated}/codegen/build_hash.hpp -P ${PROJECT_SOURCE_DIR}/cmake/build_hash.cmake
  BYPRODUCTS ${generated}/codegen/build_hash.hpp
  COMMENT "Hashing the code generator"
  VERBATIM)
add_dependencies(weft_codegen_cpu weft_build_hash)
target_include_directories(weft_codegen_cpu PUBLIC ${generated})

# Only makes text, so it needs nothing of CUDA.
weft_layer(weft_codegen_cuda SOURCES cuda/*.cpp INCLUDES ir codegen)

# The compiler module, which libweft opens on the first kernel that no cache holds.
weft_layer(weft_codegen_llvm SOURCES llvm/*.cpp INCLUDES ir codegen)
separate_arguments(llvm_definitions NATIVE_COMMAND ${LLVM_DEFINITIONS})
target_compile_options(weft_codegen_llvm PRIVATE ${llvm_definitions})
target_include_directories(weft_codegen_llvm SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(weft_codegen_llvm PUBLIC weft_codegen_cpu
  LLVMX86CodeGen LLVMX86Desc LLVMX86Info LLVMAArch64CodeGen LLVMAArch64Desc LLVMAArch64Info
  LLVMCore LLVMAnalysis LLVMTransformUtils LLVMScalarOpts LLVMObject)

add_library(weft_llvm MODULE)
target_link_libraries(weft_llvm PRIVATE weft_codegen_llvm weft_codegen_cpu weft_ir)
weft_shared_object(weft_llvm ${PROJECT_SOURCE_DIR}/cmake/libweft_llvm.map)
target_link_options(weft_llvm PRIVATE LINKER:--wrap=__cxa_atexit)
