tokenmill_layer(store USES tokenmill_base $<TARGET_NAME_IF_EXISTS:tokenmill_tokenizer>)
