tokenmill_layer(export USES tokenmill_sampling deps::isal)
