#pragma once

#include "curation/curation.h"

namespace tokenmill::python {

/// What the binding of dedup, decontaminate or filter returns. `_curation/run.py` runs it.
struct CurationJob {
  /// It is called without the GIL.
  curation::MakeCuration make;
};

}  // namespace tokenmill::python
