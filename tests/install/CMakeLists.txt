# A project of its own, which uses an installed Weft.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(weft 0.1 REQUIRED OPTIONAL_COMPONENTS sharded)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE weft::weft)

if(weft_sharded_FOUND)
  add_executable(sharded_consumer sharded_consumer.cpp)
  target_link_libraries(sharded_consumer PRIVATE weft::sharded)
endif()
