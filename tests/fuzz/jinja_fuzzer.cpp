// Any template is refused, fails within its limits, or renders valid UTF-8 with marks that lie inside it.

#include <cstdlib>

#include "base/utf8.h"
#include "jinja/literal.h"
#include "jinja/template.h"

using namespace tokenmill;
using namespace tokenmill::jinja;

namespace {

constexpr std::string_view kData = R"({
  "messages": [{"role": "system", "content": " Be brief.\n"},
               {"role": "user", "content": [{"type": "text", "text": "É 中文 🙂"}]},
               {"role": "assistant", "content": null,
                "tool_calls": [{"function": {"name": "f", "arguments": {"x": [1, -2.5e-7, true]}}}]}],
  "tools": [], "n": -9223372036854775808, "big": 123456789012345678901234567890, "eos_token": "</s>"})";
constexpr std::string_view kMarked = " é<think>a, b</think>\n🙂 ";

void check(const Rendering& rendering) {
  const auto is_inside = [&](std::size_t begin, std::size_t end) {
    return begin <= end && end <= rendering.text.size();
  };
  bool is_sound = utf8::is_valid(rendering.text);
  for (const Mark& mark : rendering.marks) is_sound &= is_inside(mark.begin, mark.end);
  for (const auto& [begin, end] : rendering.generated) is_sound &= is_inside(begin, end);
  if (!is_sound) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view source(reinterpret_cast<const char*>(data), size);
  if (!utf8::is_valid(source)) return 0;
  Arena arena;
  const Mark mark{0, kMarked.size(), 0};
  Value marked = string(kMarked);
  marked.marks = {&mark, 1};
  const Value variables = with_member(arena, parse_literal(arena, kData), "s", marked);
  try {
    check(Template(source).render(variables, {100'000, 1 << 22, 1 << 18}));
  } catch (const Failure&) {
    return 0;
  } catch (const Unsupported&) {
    return 0;
  } catch (const LimitExceeded&) {
    return 0;
  }
  return 0;
}
