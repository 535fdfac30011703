# The C++ package: the public headers, one static library, the command and find_package(tokenmill).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(layers GLOBAL PROPERTY TOKENMILL_LAYERS)
tokenmill_dependencies_of(all_dependencies ${layers})
tokenmill_install_notices(${CMAKE_INSTALL_DOCDIR}/licenses ${all_dependencies})
install(FILES LICENSE TYPE DOC)
install(DIRECTORY include/tokenmill TYPE INCLUDE)

list(REMOVE_ITEM layers tokenmill_cli)
list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(tokenmill_library STATIC ${objects})
set_target_properties(tokenmill_library PROPERTIES OUTPUT_NAME tokenmill EXPORT_NAME tokenmill)
target_compile_features(tokenmill_library INTERFACE cxx_std_20)
target_link_libraries(tokenmill_library INTERFACE Threads::Threads)
install(TARGETS tokenmill_library EXPORT tokenmill INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(carried ${CMAKE_INSTALL_LIBDIR}/tokenmill)
foreach(name IN LISTS all_dependencies)
  if(${name}_FILE)
    install(FILES ${${name}_FILE} DESTINATION ${carried})
    cmake_path(GET ${name}_FILE FILENAME file)
    target_link_libraries(tokenmill_library INTERFACE $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${carried}/${file}>)
  endif()
endforeach()

if(TARGET tokenmill_main)
  file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/tokenmill)
  set_target_properties(tokenmill_main PROPERTIES INSTALL_RPATH $ORIGIN/${path})
  install(TARGETS tokenmill_main)
endif()

set(config ${CMAKE_INSTALL_LIBDIR}/cmake/tokenmill)
install(EXPORT tokenmill NAMESPACE tokenmill:: FILE tokenmill-targets.cmake DESTINATION ${config})
write_basic_package_version_file(tokenmill-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tokenmill-config.cmake ${PROJECT_BINARY_DIR}/tokenmill-config-version.cmake
        DESTINATION ${config})
