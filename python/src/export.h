#pragma once

#include "export/table_file.h"

namespace tokenmill::python {

/// Writes Arrow and Parquet files through pyarrow. It may be called without the GIL.
TableFileOpener load_table_writer();

}  // namespace tokenmill::python
