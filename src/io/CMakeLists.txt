tokenmill_layer(io USES tokenmill_base)
