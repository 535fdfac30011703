cmake_minimum_required(VERSION 3.25)
project(tokenmill VERSION 0.1.0 LANGUAGES CXX)

option(TOKENMILL_TESTS "Build the C++ tests" OFF)
option(TOKENMILL_PYTHON "Build the Python extension" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src/base)
add_subdirectory(src/simd)
add_subdirectory(src/store)

if(TOKENMILL_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()

if(TOKENMILL_PYTHON)
  add_subdirectory(python)
endif()

if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
