weft_layer(weft_runtime SOURCES *.cpp INCLUDES runtime)
target_include_directories(weft_runtime SYSTEM PRIVATE ${WEFT_XXHASH_INCLUDE_DIRS})
target_link_libraries(weft_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

if(WEFT_CUDA)
  target_include_directories(weft_runtime SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIR})
  set(unused cuda/absent.cpp)
else()
  file(GLOB unused cuda/*.cpp)
  list(FILTER unused EXCLUDE REGEX /absent.cpp$)
endif()
set_source_files_properties(${unused} PROPERTIES HEADER_FILE_ONLY ON)
# That check reads the bytes before a function, and a kernel begins at the start of its mapping.
set_source_files_properties(system/code.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
