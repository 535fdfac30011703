tokenmill_layer(exec USES tokenmill_base)
