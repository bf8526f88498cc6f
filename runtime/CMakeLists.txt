weft_layer(weft_runtime SOURCES *.cpp INCLUDES runtime)
target_include_directories(weft_runtime SYSTEM PRIVATE ${WEFT_XXHASH_INCLUDE_DIRS})
target_link_libraries(weft_runtime PUBLIC Threads::Threads)
