tokenmill_layer(jinja USES tokenmill_base)
