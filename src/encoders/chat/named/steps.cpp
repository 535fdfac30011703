#include "encoders/chat/named/steps.h"

#include "base/json.h"
#include "base/printable.h"
#include "records/record.h"

namespace tokenmill::chat::named {

Step::Step(const std::string& source, const JinjaFallback& fallback) try {
  // A Renderer would keep quiet about this until its first use.
  static_cast<void>(jinja::Template(source));
  renderer_ = std::make_shared<const Renderer>(source, fallback);
} catch (const jinja::Unsupported& lack) {
  throw JsonError(std::string("a step calls for ") + lack.what());
}

Data Step::run(const StepScope& scope, Arguments arguments) const try {
  std::vector<Data> members(scope.variables.items,
                            scope.variables.items + 2 * std::size_t{scope.variables.size});
  for (const auto& [name, value] : arguments) members.insert(members.end(), {jinja::string(name), value});
  return renderer_->render(jinja::dict(scope.arena, members)).store(scope.arena);
} catch (const jinja::Failure& failure) {
  throw BadRecord("template_error", "the chat template fails: " + quote(failure.what(), 300));
}

Data as_data(Arena& arena, const Data& value) {
  if (value.is(Kind::string)) return jinja::marked(arena, value, 0);
  if (!value.is_sequence() && !value.is(Kind::dict)) return value;
  std::vector<Data> items(value.items,
                          value.items + (value.is(Kind::dict) ? 2 : 1) * std::size_t{value.size});
  for (Data& item : items) item = as_data(arena, item);
  return value.is(Kind::dict) ? jinja::dict(arena, items) : jinja::list(arena, items);
}

}  // namespace tokenmill::chat::named
