cmake_minimum_required(VERSION 3.20)
project(first_row LANGUAGES CXX)

find_package(tokenmill REQUIRED)

add_executable(first_row first_row.cpp)
target_link_libraries(first_row PRIVATE tokenmill::tokenmill)
