# Writes OUTPUT, which defines each symbol that EXTENSION takes from Python. The system refuses to load the
# extension without them, though the launcher runs no code that uses one.
execute_process(COMMAND ${NM} --dynamic --undefined-only ${EXTENSION}
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " _?Py[A-Za-z0-9_]+" symbols "${listing}")
list(JOIN symbols "," symbols)
file(WRITE ${OUTPUT} "#pragma GCC visibility push(default)\nextern \"C\" {\nchar${symbols};\n}\n")
