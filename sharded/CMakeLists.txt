# Sharded arrays: a library above libweft, which knows nothing of it or of MPI.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_sharded SHARED ${sources})
add_library(weft::sharded ALIAS weft_sharded)
weft_unite_folders(weft_sharded ${sources})
weft_options(weft_sharded)
weft_may_include(weft_sharded sharded)
weft_shared_object(weft_sharded ${PROJECT_SOURCE_DIR}/cmake/libweft.map)
target_link_libraries(weft_sharded PUBLIC weft MPI::MPI_CXX PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(weft_sharded PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(weft_sharded PROPERTIES EXPORT_NAME sharded INSTALL_RPATH $ORIGIN
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
