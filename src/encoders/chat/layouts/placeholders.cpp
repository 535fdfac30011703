#include "encoders/chat/layouts/placeholders.h"

#include "jinja/strings.h"

namespace tokenmill::chat {

void fill_placeholders(std::vector<Message>& messages, const ChatOptions& options, bool is_chinese,
                       Arena& arena, Notes& notes) {
  const struct {
    std::string_view spellings[3];
    const std::vector<std::string>& values;
  } placeholders[] = {{{"{{NAME}}", "{{name}}", "<NAME>"}, options.model_name},
                      {{"{{AUTHOR}}", "{{author}}", "<AUTHOR>"}, options.model_author}};

  for (Message& message : messages) {
    bool is_left = false;
    const auto fill = [&](const Data& holder, std::string_view key) {
      Data text = holder[key];
      if (text.text().find('{') == std::string_view::npos && text.text().find('<') == std::string_view::npos)
        return holder;
      for (const auto& [spellings, values] : placeholders) {
        for (const std::string_view spelling : spellings) {
          if (values.empty()) {
            is_left |= text.text().find(spelling) != std::string_view::npos;
          } else {
            const Data value = jinja::string(is_chinese ? values.front() : values.back());
            text = jinja::replace(arena, text, jinja::string(spelling), value, -1);
          }
        }
      }
      return jinja::with_member(arena, holder, key, text);
    };
    const Data content = message.fields["content"];
    if (message.role == Role::tool) continue;
    if (content.is(Kind::string)) {
      message.fields = fill(message.fields, "content");
    } else if (content.is(Kind::list)) {
      const std::span<Data> parts = arena.copy(content.list());
      for (Data& part : parts) part = fill(part, "text");
      message.fields = jinja::with_member(arena, message.fields, "content", jinja::borrowed_list(parts));
    }
    if (is_left && message.role == Role::assistant) notes.add("placeholders_left");
  }
}

}  // namespace tokenmill::chat
