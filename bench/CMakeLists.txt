add_executable(parse_records parse_records.cpp)
target_compile_options(parse_records PRIVATE -Wall -Wextra)
target_link_libraries(parse_records PRIVATE tokenmill_records)
