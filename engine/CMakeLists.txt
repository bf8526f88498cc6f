weft_layer(weft_engine SOURCES *.cpp EXCEPT /engine/command/ INCLUDES ir codegen runtime engine)
target_include_directories(weft_engine SYSTEM PRIVATE ${WEFT_ZIP_INCLUDE_DIRS}
  ${WEFT_DLPACK_INCLUDE_DIR} ${WEFT_JSON_INCLUDE_DIR})
target_link_libraries(weft_engine PUBLIC weft_codegen_cpu weft_codegen_cuda weft_runtime)
set_source_files_properties(io/npz.cpp PROPERTIES
  COMPILE_DEFINITIONS WEFT_ZIP_SONAME="${WEFT_ZIP_SONAME}")

# A test has its own in place of this.
set_source_files_properties(routines/table.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(weft SHARED)
add_library(weft::weft ALIAS weft)
target_link_libraries(weft PUBLIC fmt::fmt
  PRIVATE weft_engine weft_runtime weft_codegen_cpu weft_codegen_cuda weft_ir)
target_compile_features(weft PUBLIC cxx_std_20)
target_include_directories(weft PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(weft PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
weft_shared_object(weft ${PROJECT_SOURCE_DIR}/cmake/libweft.map)
# Not linked, but needed at run time by whatever links libweft.
if(WEFT_COMPILER_MODULE)
  configure_file(${WEFT_COMPILER_MODULE} ${PROJECT_BINARY_DIR}/lib/libweft_llvm.so COPYONLY)
else()
  add_dependencies(weft weft_llvm)
endif()
