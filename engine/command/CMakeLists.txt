find_package(CLI11 2 REQUIRED)

add_executable(weft_command main.cpp bundle.cpp cache.cpp functions.cpp)
weft_options(weft_command)
weft_may_include(weft_command engine runtime)
target_compile_definitions(weft_command PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_command PRIVATE weft::weft weft_runtime CLI11::CLI11)
target_link_options(weft_command PRIVATE LINKER:--gc-sections,--enable-new-dtags)
# The parser is all templates, which take a minute to optimise and run once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(weft_command PROPERTIES OUTPUT_NAME weft
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH $ORIGIN/${bin_to_lib})
