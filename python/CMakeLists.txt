# The Python package. In the build folder it is whole under python/, for PYTHONPATH.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(weft_python NB_SUPPRESS_WARNINGS ${sources})
weft_unite_folders(weft_python ${sources})
weft_options(weft_python)
weft_may_include(weft_python python)
target_include_directories(weft_python SYSTEM PRIVATE ${WEFT_DLPACK_INCLUDE_DIR})
target_link_libraries(weft_python PRIVATE weft::weft)
set_target_properties(weft_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/weft)
# An RPATH, unlike a RUNPATH, keeps another libweft on LD_LIBRARY_PATH from being taken.
target_link_options(weft_python PRIVATE LINKER:--disable-new-dtags)

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/weft)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} weft/*.py*)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()

# A wheel has no links, so libweft goes in once, under the name that the loader asks for.
if(SKBUILD)
  install(TARGETS weft_python weft_llvm LIBRARY DESTINATION weft COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:weft> RENAME $<TARGET_SONAME_FILE_NAME:weft>
    DESTINATION weft COMPONENT python)
endif()
