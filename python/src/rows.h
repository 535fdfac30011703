#pragma once
// Inputs that only Python can read. Every function here may be called without the GIL, unless it takes an
// object.

#include <memory>
#include <string>

#include "bindings.h"
#include "records/input.h"

namespace tokenmill::python {

/// Gathers inputs in order, before the work releases the GIL.
struct Inputs {
  std::filesystem::path output;
  InputList list{};
};

/// A reference that any thread may copy and drop.
std::shared_ptr<nb::object> share(nb::object object);

/// Reads Parquet and Arrow files through pyarrow.
TableOpener table_opener();

/// An iterable of strings, lists of ids or mappings.
Input input_of_items(std::string name, nb::object items);

/// A function from the fields' names to an iterator of Arrow record batches.
Input input_of_batches(std::string name, nb::object open);

}  // namespace tokenmill::python
