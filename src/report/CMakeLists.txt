tokenmill_layer(report USES tokenmill_records)
