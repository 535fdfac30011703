#pragma once

#include "bindings.h"
#include "tokenmill/loader.h"

namespace tokenmill::python {

using BatchDict = nb::typed<nb::dict, nb::str, nb::any>;

/// Arrays become NumPy's, with no copy, or plain numbers if they have no axis. `wrap`, unless None, is
/// applied to each array.
BatchDict dict_of(const Batch& batch, nb::handle wrap);

}  // namespace tokenmill::python
