tokenmill_layer(sampling USES tokenmill_pipeline)
# A fused multiply-add would change the order of Megatron's blends.
target_compile_options(tokenmill_sampling PRIVATE -ffp-contract=off)
