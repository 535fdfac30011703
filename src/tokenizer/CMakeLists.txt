tokenmill_layer(tokenizer USES tokenmill_unicode deps::pcre2 deps::protozero)
target_compile_definitions(tokenmill_tokenizer PRIVATE TOKENMILL_VERSION="${PROJECT_VERSION}")
# The scanner passes wide vectors only to functions that are always inlined.
target_compile_options(tokenmill_tokenizer PRIVATE -Wno-psabi)
