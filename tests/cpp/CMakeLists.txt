# One test program per layer, from the folder of the same name.
file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(layer IN LISTS folders)
  if(TARGET tokenmill_${layer})
    file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
    add_executable(${layer}_test ${sources})
    tokenmill_unite_folders(${layer}_test)
    target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_definitions(${layer}_test PRIVATE TOKENMILL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    # Test bodies gain nothing from optimization and take three times as long to compile with it.
    target_compile_options(${layer}_test PRIVATE -O0 -Wall -Wextra)
    target_link_libraries(${layer}_test PRIVATE tokenmill_${layer} deps::gtest_main deps::gtest)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  endif()
endforeach()

# Never built here. It gives clang-tidy the example's flags.
add_library(examples OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/first_row.cpp)
target_include_directories(examples PRIVATE ${PROJECT_SOURCE_DIR}/include)
