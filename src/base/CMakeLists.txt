tokenmill_layer(base USES deps::fmt deps::simdjson deps::xxhash Threads::Threads)

set_source_files_properties(hash_avx2.cpp hash_avx512.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(hash_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(hash_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-Wno-uninitialized")
endif()
