set(TOKENMILL_UNPACK_DIR ${PROJECT_BINARY_DIR}/unpacked CACHE PATH "Where missing libraries are unpacked")
list(APPEND CMAKE_PREFIX_PATH ${TOKENMILL_UNPACK_DIR}/usr ${TOKENMILL_UNPACK_DIR})

# tokenmill_unpack(APT package... DNF package... CONDA package... BREW package...) unpacks the APT packages
# without root. Where that cannot be done, it stops with a line to paste for each package manager.
function(tokenmill_unpack)
  cmake_parse_arguments(PARSE_ARGV 0 packages "" "" "APT;DNF;CONDA;BREW")
  foreach(manager APT DNF CONDA BREW)
    list(JOIN packages_${manager} " " ${manager})
  endforeach()

  find_program(TOKENMILL_APT_GET apt-get)
  if(TOKENMILL_APT_GET)
    message(STATUS "Unpacking ${APT} into ${TOKENMILL_UNPACK_DIR}")
    if(TOKENMILL_DEBIAN_ARCH)
      set(arch --arch ${TOKENMILL_DEBIAN_ARCH})
    endif()
    execute_process(
      COMMAND sh ${PROJECT_SOURCE_DIR}/scripts/unpack_packages.sh ${arch} ${TOKENMILL_UNPACK_DIR} ${packages_APT}
      RESULT_VARIABLE failed)
    if(NOT failed)
      return()
    endif()
  endif()
  message(FATAL_ERROR "Some libraries are missing. Install them with one of these lines, then build again:\n"
                      "  sudo apt-get install ${APT}\n"
                      "  sudo dnf install ${DNF}\n"
                      "  conda install -c conda-forge ${CONDA}\n"
                      "  brew install ${BREW}\n")
endfunction()
