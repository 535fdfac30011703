tokenmill_layer(unicode USES tokenmill_simd)
