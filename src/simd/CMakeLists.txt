tokenmill_layer(simd USES tokenmill_base)
# The variants of a kernel have the same names.
set_target_properties(tokenmill_simd PROPERTIES UNITY_BUILD OFF)
