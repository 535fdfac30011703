# Each library below becomes the target deps::NAME. An installed copy is used; a missing one is unpacked.
include(${CMAKE_CURRENT_LIST_DIR}/Carry.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Unpack.cmake)

# tokenmill_dependency(NAME HEADER file [LIBRARY name] [CALLS function...]
#                      APT package DNF package CONDA package BREW package)
# With CALLS, only the part of a static library that those functions need must be fit to link.
macro(tokenmill_dependency name)
  cmake_parse_arguments(${name} "" "HEADER;LIBRARY;APT;DNF;CONDA;BREW" "CALLS" ${ARGN})
  list(APPEND tokenmill_dependencies ${name})
endmacro()

tokenmill_dependency(bzip2 HEADER bzlib.h LIBRARY bz2 APT libbz2-dev DNF bzip2-devel CONDA bzip2 BREW bzip2)
tokenmill_dependency(cli11 HEADER CLI/CLI.hpp APT libcli11-dev DNF cli11-devel CONDA cli11 BREW cli11)
tokenmill_dependency(fmt HEADER fmt/format.h LIBRARY fmt APT libfmt-dev DNF fmt-devel CONDA fmt BREW fmt)
tokenmill_dependency(isal HEADER isa-l/igzip_lib.h LIBRARY isal
                     APT libisal-dev DNF isa-l-devel CONDA isa-l BREW isa-l)
tokenmill_dependency(lzma HEADER lzma.h LIBRARY lzma APT liblzma-dev DNF xz-devel CONDA liblzma-devel BREW xz)
tokenmill_dependency(pcre2 HEADER pcre2.h LIBRARY pcre2-8 APT libpcre2-dev DNF pcre2-devel CONDA pcre2 BREW pcre2)
tokenmill_dependency(protozero HEADER protozero/pbf_reader.hpp
                     APT libprotozero-dev DNF protozero-devel CONDA protozero BREW protozero)
tokenmill_dependency(simdjson HEADER simdjson.h LIBRARY simdjson
                     APT libsimdjson-dev DNF simdjson-devel CONDA simdjson BREW simdjson)
tokenmill_dependency(xxhash HEADER xxhash.h APT libxxhash-dev DNF xxhash-devel CONDA xxhash BREW xxhash)
tokenmill_dependency(zstd HEADER zstd.h LIBRARY zstd CALLS ZSTD_decompressStream ZSTD_compressStream2
                     APT libzstd-dev DNF libzstd-devel CONDA zstd BREW zstd)
if(TOKENMILL_TESTS)
  foreach(name gtest gtest_main)
    tokenmill_dependency(${name} HEADER gtest/gtest.h LIBRARY ${name}
                         APT libgtest-dev DNF gtest-devel CONDA gtest BREW googletest)
  endforeach()
endif()

# Rejects a static library that cannot go into the Python extension, for want of position-independent code.
function(tokenmill_check_linkable result library)
  if(library MATCHES "\\.a$" AND LINUX AND NOT CMAKE_CROSSCOMPILING AND NOT name MATCHES "^gtest")
    set(part --whole-archive)
    if(${name}_CALLS)
      list(JOIN ${name}_CALLS ",-u," part)
      string(PREPEND part "-u,")
    endif()
    execute_process(
      COMMAND ${CMAKE_CXX_COMPILER} -shared -o ${PROJECT_BINARY_DIR}/CMakeFiles/linkable.so
              -Wl,--exclude-libs,ALL,-z,text,${part} ${library} -Wl,--no-whole-archive
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      set(${result} FALSE PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets NAME_INCLUDE_DIR and NAME_FILE, a static library where a usable one exists, and NAME_FOUND.
function(tokenmill_find name)
  find_path(${name}_INCLUDE_DIR ${${name}_HEADER})
  if(${name}_LIBRARY AND ${name}_INCLUDE_DIR)
    # Looking beside the header first keeps the two at one version.
    cmake_path(GET ${name}_INCLUDE_DIR PARENT_PATH prefix)
    find_library(${name}_FILE NAMES lib${${name}_LIBRARY}.a ${${name}_LIBRARY} NAMES_PER_DIR
                 HINTS ${prefix}/lib ${prefix}/lib64 PATH_SUFFIXES ${CMAKE_LIBRARY_ARCHITECTURE}
                 VALIDATOR tokenmill_check_linkable NO_CMAKE_PATH)
  endif()
  if(${name}_INCLUDE_DIR AND (${name}_FILE OR NOT ${name}_LIBRARY))
    set(${name}_FOUND TRUE PARENT_SCOPE)
  else()
    unset(${name}_INCLUDE_DIR CACHE)
    set(${name}_FOUND FALSE PARENT_SCOPE)
  endif()
endfunction()

function(tokenmill_unpack_missing)
  foreach(name IN LISTS tokenmill_dependencies)
    tokenmill_find(${name})
    if(NOT ${name}_FOUND)
      foreach(manager APT DNF CONDA BREW)
        list(APPEND missing_${manager} ${${name}_${manager}})
        list(REMOVE_DUPLICATES missing_${manager})
      endforeach()
    endif()
  endforeach()
  if(missing_APT)
    tokenmill_unpack(APT ${missing_APT} DNF ${missing_DNF} CONDA ${missing_CONDA} BREW ${missing_BREW})
  endif()
endfunction()

if(DEFINED ENV{CONDA_PREFIX} AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CMAKE_SYSTEM_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()
find_package(Threads REQUIRED)
tokenmill_unpack_missing()
foreach(name IN LISTS tokenmill_dependencies)
  tokenmill_find(${name})
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "${${name}_APT} was unpacked into ${TOKENMILL_UNPACK_DIR}, but ${name} is not there")
  endif()
  if(${name}_FILE MATCHES "\\.so$")
    tokenmill_copy_shared(${name})
  endif()
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(deps::${name} INTERFACE ${${name}_FILE})
endforeach()
