add_custom_command(
  OUTPUT stand_ins.cpp
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DEXTENSION=$<TARGET_FILE:_core> -DOUTPUT=stand_ins.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/stand_ins.cmake
  DEPENDS _core stand_ins.cmake VERBATIM)
add_executable(launcher launcher.cpp ${CMAKE_CURRENT_BINARY_DIR}/stand_ins.cpp)
target_compile_options(launcher PRIVATE -Wall -Wextra -fno-exceptions)
target_link_options(launcher PRIVATE LINKER:--as-needed,--export-dynamic)
target_link_libraries(launcher PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(_core_stub launcher)

if(SKBUILD)
  set(version python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(places lib/${version}/site-packages lib64/${version}/site-packages lib/${version}/dist-packages)
  list(TRANSFORM places REPLACE ".+" "\"../\\0/tokenmill/$<TARGET_FILE_NAME:_core>\"")
  list(JOIN places "," places)
  install(TARGETS launcher DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  set(places "\"$<TARGET_FILE:_core>\"")
endif()
target_compile_definitions(launcher PRIVATE TOKENMILL_EXTENSION_PLACES=${places})

set(TOKENMILL_LAUNCHER_DIR ${CMAKE_CURRENT_BINARY_DIR} CACHE PATH "Where the command is written")
set_target_properties(launcher PROPERTIES OUTPUT_NAME tokenmill RUNTIME_OUTPUT_DIRECTORY ${TOKENMILL_LAUNCHER_DIR})
