tokenmill_layer(report USES tokenmill_store)
