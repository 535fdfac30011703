#pragma once

#include "bindings.h"
#include "tokenmill/loader.h"

namespace tokenmill::python {

using BatchDict = nb::typed<nb::dict, nb::str, nb::any>;

/// Arrays become NumPy's, with no copy. `wrap`, unless None, is applied to each.
BatchDict dict_of(const Batch& batch, nb::handle wrap);

}  // namespace tokenmill::python
