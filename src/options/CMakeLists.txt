tokenmill_layer(options USES tokenmill_store)
