tokenmill_layer(records USES tokenmill_options tokenmill_simd tokenmill_store deps::bzip2 deps::isal deps::lzma deps::zstd)
