#include "base/json_lexer.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace tokenmill {
namespace {

TEST(JsonLexer, SplitsAWholeText) {
  std::vector<std::string_view> tokens;
  for_each_json_token(R"({"a\\":[-1.5e3, "]\\\""]}"open\)",
                      [&](char /*kind*/, std::string_view token) { tokens.push_back(token); });
  EXPECT_EQ(tokens, (std::vector<std::string_view>{"{", R"("a\\")", ":", "[", "-1.5e3", ",", " ",
                                                   R"("]\\\"")", "]", "}", R"("open\)"}));
}

TEST(JsonLexer, GoesOnInsideAStringAtAnyCut) {
  const std::string_view json = R"(["\\\"]","\\\\",""])";
  for (std::size_t cut = 0; cut <= json.size(); ++cut) {
    JsonLexer lexer;
    std::size_t at = 0;
    std::string kinds;
    for (const std::string_view text : {json.substr(0, cut), json}) {
      while (const char kind = lexer.next(text, at)) kinds += kind;
    }
    EXPECT_EQ(kinds, R"([",","])") << cut;
  }
}

}  // namespace
}  // namespace tokenmill
