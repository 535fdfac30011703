find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

# Distributions package Python's headers apart from Python.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('include'), end='')"
  OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
if(NOT EXISTS ${headers}/Python.h)
  set(version ${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(Python_INCLUDE_DIR ${TOKENMILL_UNPACK_DIR}/usr/include/python${version})
  if(NOT EXISTS ${Python_INCLUDE_DIR}/Python.h)
    tokenmill_unpack(APT libpython${version}-dev DNF python${version}-devel CONDA python BREW python@${version})
  endif()
  # Debian's pyconfig.h only includes the real one, from a folder named for the architecture.
  file(COPY_FILE ${TOKENMILL_UNPACK_DIR}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}/python${version}/pyconfig.h
       ${Python_INCLUDE_DIR}/pyconfig.h ONLY_IF_DIFFERENT)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# A sanitizer's report needs the symbols.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize")
  set(symbols NOSTRIP)
endif()
nanobind_add_module(_core NB_STATIC NB_DOMAIN tokenmill NB_SUPPRESS_WARNINGS ${symbols} ${sources})
tokenmill_unite_folders(_core)
get_property(layers GLOBAL PROPERTY TOKENMILL_LAYERS)
target_link_libraries(_core PRIVATE ${layers})
target_compile_options(_core PRIVATE -Wall -Wextra)
target_compile_definitions(_core PRIVATE TOKENMILL_VERSION="${PROJECT_VERSION}")

# torch and pyarrow bring their own copies of our libraries, so only the entry points are exported.
if(APPLE)
  target_link_options(_core PRIVATE LINKER:-exported_symbol,_PyInit__core)
else()
  target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

# Outside a wheel build, the extension goes beside the package's sources, which are imported where they lie.
if(SKBUILD)
  set(package ${CMAKE_CURRENT_BINARY_DIR})
else()
  set(TOKENMILL_PACKAGE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/tokenmill CACHE PATH "Where the extension is written")
  set(package ${TOKENMILL_PACKAGE_DIR})
endif()
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
nanobind_add_stub(_core_stub INCLUDE_PRIVATE MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS _core)

add_subdirectory(launcher)

if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/libs)
  install(TARGETS _core DESTINATION tokenmill)
  install(FILES ${package}/_core.pyi DESTINATION tokenmill)

  tokenmill_dependencies_of(dependencies ${layers})
  foreach(name IN LISTS dependencies)
    if(${name}_FILE MATCHES "\\.so$")
      install(FILES ${${name}_FILE} DESTINATION tokenmill/libs)
    endif()
  endforeach()

  set(notices ${SKBUILD_METADATA_DIR}/licenses)
  tokenmill_install_notices(${notices} ${dependencies})
  file(GLOB_RECURSE nanobind_notices ${NB_DIR}-*.dist-info/LICENSE*)
  install(FILES ${nanobind_notices} DESTINATION ${notices}/nanobind)
  # nanobind's hash map has its notice only at the top of its header.
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} notice)
  file(WRITE ${package}/robin_map/LICENSE "${notice}")
  install(DIRECTORY ${package}/robin_map DESTINATION ${notices})
endif()
