# A project of its own, which uses an installed Weft:
#
#     cmake -S examples/embed -B embed -DCMAKE_PREFIX_PATH=PREFIX && cmake --build embed
cmake_minimum_required(VERSION 3.25)
project(embed LANGUAGES CXX)

find_package(weft 0.1 REQUIRED)
add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE weft::weft)
