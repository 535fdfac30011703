#pragma once

#include <memory>

#include "bindings.h"
#include "io/transport.h"

namespace tokenmill::python {

/// Hands requests to the thread of tokenmill._io.ranges.
std::shared_ptr<Transport> python_transport();

void bind_transport(nb::module_& module);

}  // namespace tokenmill::python
