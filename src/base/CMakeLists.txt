tokenmill_layer(base USES deps::fmt deps::simdjson deps::xxhash Threads::Threads)
