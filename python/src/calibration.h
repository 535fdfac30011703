#pragma once

#include "calibration/corpus_files.h"

namespace tokenmill::python {

/// Downloads through tokenmill._io.corpora. They may be called without the GIL.
calibration::Downloaders corpus_downloaders();

}  // namespace tokenmill::python
