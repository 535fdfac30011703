#include "base/json.h"

#include <gtest/gtest.h>

namespace tokenmill {
namespace {

TEST(Json, WritesWhatItRead) {
  for (const char* text : {"null", "true", "-7", "1.5", "2.0", "1e+30", R"("a\n\u0001é")", "[]", "{}",
                           R"({"b": [1, {"c": null}], "a": false})"}) {
    EXPECT_EQ(Json::parse(text).dump(), text);
  }
}

TEST(Json, RefusesMalformedText) {
  for (const char* text : {"", "nul", "1, 2", "{} x", "1] [2", "[1,", R"({"a" 1})", "\"\xFF\"", "01"}) {
    EXPECT_THROW(Json::parse(text), JsonError) << text;
  }
  EXPECT_THROW(Json::parse(std::string(500, '[') + std::string(500, ']')), JsonError);
}

TEST(Json, ReadsIntegersPast64BitsAsDoubles) {
  EXPECT_DOUBLE_EQ(Json::parse("1000000000000000019884624838656").as_number(), 1e30);
}

}  // namespace
}  // namespace tokenmill
