#pragma once

#include <string>

#include "bindings.h"

namespace tokenmill::python {

/// A JinjaFallback. It may be called without the GIL.
std::string render_with_jinja2(const std::string& request);
/// A TemplateConverter. It may be called without the GIL.
std::string convert_template(const std::string& request);

}  // namespace tokenmill::python
