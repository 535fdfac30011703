tokenmill_layer(cli USES tokenmill_calibration tokenmill_report tokenmill_sampling tokenmill_curation tokenmill_search tokenmill_export tokenmill_vocabulary deps::cli11)
# The layer takes every source in this folder, but main() belongs to the program alone.
get_target_property(sources tokenmill_cli SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set_target_properties(tokenmill_cli PROPERTIES SOURCES "${sources}")
target_compile_definitions(tokenmill_cli PRIVATE TOKENMILL_VERSION="${PROJECT_VERSION}")
# Nothing here is worth the time that optimizing CLI11 takes.
target_compile_options(tokenmill_cli PRIVATE -O1)

add_executable(tokenmill_main main.cpp)
set_target_properties(tokenmill_main PROPERTIES OUTPUT_NAME tokenmill)
target_link_libraries(tokenmill_main PRIVATE tokenmill_cli)
