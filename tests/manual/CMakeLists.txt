# All the C++ in the manual is compiled, and the guide is run.

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
if(NOT WEFT_MPI)
  list(FILTER pages EXCLUDE REGEX /sharding.md$)
endif()
add_custom_command(OUTPUT manual.cpp guide.txt
  COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/extract.py manual.cpp guide.txt ${pages}
  DEPENDS extract.py ${pages} COMMENT "Gathering the manual's code" VERBATIM)

add_executable(weft_manual ${CMAKE_CURRENT_BINARY_DIR}/manual.cpp)
weft_options(weft_manual)
weft_may_include(weft_manual tests)
target_compile_options(weft_manual PRIVATE -O0 -Wno-unused -Wno-unused-parameter -Wno-return-type)
target_link_libraries(weft_manual PRIVATE weft::weft $<TARGET_NAME_IF_EXISTS:weft::sharded>)

add_test(NAME manual COMMAND sh -c "\"$0\" | diff guide.txt -" $<TARGET_FILE:weft_manual>)
set_tests_properties(manual PROPERTIES ENVIRONMENT WEFT_CACHE_MAX_MB=0)

add_test(NAME manual.slips COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/slips.py
  ${CMAKE_CXX_COMPILER} "-I$<JOIN:$<TARGET_PROPERTY:weft_manual,INCLUDE_DIRECTORIES>,;-I>"
  COMMAND_EXPAND_LISTS)
