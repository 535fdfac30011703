# Compiles each folder of a target as one unit. Most of a small file's time goes into the standard headers, so this
# is several times as fast; in return, private names must differ within a folder.
function(tokenmill_unite_folders target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TOKENMILL_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# tokenmill_layer(NAME [USES target...]) makes the static library tokenmill_NAME from the current folder.
function(tokenmill_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tokenmill_${name} STATIC ${sources})
  tokenmill_unite_folders(tokenmill_${name})
  target_include_directories(tokenmill_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(tokenmill_${name} PRIVATE -Wall -Wextra -Wshadow)
  # GCC 12 warns falsely about string concatenation (its bug 105329).
  target_compile_options(tokenmill_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  target_link_libraries(tokenmill_${name} PUBLIC ${layer_USES})
  set_property(GLOBAL APPEND PROPERTY TOKENMILL_LAYERS tokenmill_${name})
endfunction()
