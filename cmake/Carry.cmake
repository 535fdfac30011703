# An installed tokenmill carries the libraries that it links, and their licence notices.

# Copies the shared library NAME_FILE into the build folder, and points NAME_FILE at the copy, whose file name
# is the one that the loader will ask for. In a wheel that name is new, and includes a hash of the content:
# the loader takes any library of the same name that torch, pyarrow or Python has loaded before.
function(tokenmill_copy_shared name)
  file(REAL_PATH ${${name}_FILE} original)
  if(SKBUILD)
    file(SHA256 ${original} hash)
    string(SUBSTRING ${hash} 0 8 hash)
    set(soname lib${${name}_LIBRARY}-tokenmill-${hash}.so)
  else()
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${original} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
    cmake_path(GET ${name}_FILE FILENAME soname)
    if(headers MATCHES "SONAME +([^\n]+)")
      set(soname ${CMAKE_MATCH_1})
    endif()
  endif()

  set(copy ${PROJECT_BINARY_DIR}/carried/${soname})
  configure_file(${original} ${copy} COPYONLY NO_SOURCE_PERMISSIONS)
  if(SKBUILD)
    find_program(TOKENMILL_PATCHELF patchelf REQUIRED)
    execute_process(COMMAND ${TOKENMILL_PATCHELF} --set-soname ${soname} ${copy} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${name}_FILE ${copy} PARENT_SCOPE)
endfunction()

# Sets RESULT to the name of each dependency that one of the given layers links.
function(tokenmill_dependencies_of result)
  foreach(layer IN LISTS ARGN)
    get_target_property(used ${layer} LINK_LIBRARIES)
    list(FILTER used INCLUDE REGEX "^deps::")
    list(TRANSFORM used REPLACE "^deps::" "")
    list(APPEND names ${used})
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Installs the notices of the given dependencies, from where their packages keep them.
function(tokenmill_install_notices destination)
  foreach(name IN LISTS ARGN)
    cmake_path(GET ${name}_INCLUDE_DIR PARENT_PATH prefix)
    string(REGEX REPLACE "-devel$" "" rpm ${${name}_DNF})
    file(GLOB notices ${prefix}/share/doc/${${name}_APT}/copyright ${prefix}/share/licenses/${rpm}*/*)
    if(NOT notices)
      message(WARNING "Found no licence notice for ${name}. Add one before you pass this build on to others.")
    endif()
    install(FILES ${notices} DESTINATION ${destination}/${name})
  endforeach()
endfunction()
