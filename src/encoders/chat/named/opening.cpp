#include "encoders/chat/named/opening.h"

#include "base/printable.h"
#include "encoders/chat/named/tool_writer.h"
#include "records/record.h"

namespace tokenmill::chat::named {

void write_opening(Dialogue& dialogue, const Data& tools, const Settings& settings, const StepScope& scope,
                   std::vector<LeftOut>& left_out) {
  const Definition& it = settings.definition;
  Data& system = dialogue.system;
  Data& query = dialogue.rounds[0].query;
  const std::string_view own = system.is_given() ? jinja::strip_spaces(system.text()) : "";
  const bool is_default = !system.is_given() && it.default_system;
  if (is_default) system = jinja::string(*it.default_system);
  if (settings.swift.skips_empty_rounds && system.size == 0) system = {};

  const ToolWriter writer(settings, scope);
  const bool has_tools = jinja::is_true(tools);
  if (has_tools && writer.is_built_in()) writer.built_in().offer(scope.arena, tools.list(), system, query);
  const bool lists_tools = has_tools && !writer.is_built_in();
  const Step& system_step = lists_tools ? it.steps.tools_system : it.steps.system;
  const Step& query_step = lists_tools ? it.steps.tools_query : it.steps.first_query;
  if (system_step || query_step) {
    const Step::Arguments arguments = {{"system", or_none(system)},
                                       {"is_default", jinja::boolean(is_default)},
                                       {"query", query},
                                       {"tools", as_data(scope.arena, tools)}};
    if (query_step) query = query_step.run(scope, arguments);
    if (system_step) system = system_step.run(scope, arguments);
    if (system_step && system.size == 0) system = {};
    const auto has_own = [&](const Data& text) {
      return text.is_given() && jinja::find_text(text.text(), own) != own.npos;
    };
    if (!own.empty() && !has_own(system) && !has_own(query))
      left_out.push_back({Loss::messages, LeftOut::kNoMessage, "the system text"});
  }
  if (system.is_given() && !it.takes_system()) {
    throw BadRecord("system_unsupported",
                    "the chat template " + quote(settings.name) + " has no place for a system text");
  }
}

}  // namespace tokenmill::chat::named
