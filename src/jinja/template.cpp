#include "jinja/template.h"

#include "jinja/interpreter.h"

namespace tokenmill::jinja {

Template::Template(std::string_view source)
    : program_(std::make_shared<Program>(source)), defaults_(program_->slots.size()) {
  for (const auto& [name, slot] : program_->slots)
    defaults_[slot] = string(name, is_function_name(name) ? Kind::function : Kind::undefined);
}

Rendering Template::render(const Value& variables, const Limits& limits, const Clock* clock) const {
  std::vector<Value> globals = defaults_;
  for (std::size_t i = 0; i < variables.size; ++i) {
    const auto used = program_->slots.find(variables.key(i).text());
    if (used != program_->slots.end()) globals[used->second] = variables.value(i);
  }
  return Interpreter(*program_, std::move(globals), limits, clock).render();
}

}  // namespace tokenmill::jinja
