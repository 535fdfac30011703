#include "calibration/recipes.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/printable.h"
#include "base/text.h"

namespace tokenmill::calibration {
namespace {

constexpr Corpus kWikiText{"wikitext2", "text", "Salesforce/wikitext", "wikitext-2-raw", LineRule::keep_end};
constexpr Split kWikiTrain{kWikiText, "wikitext-2-raw-v1/train-00000-of-00001.parquet", "wiki.train.raw"};
constexpr Split kWikiTest{kWikiText, "wikitext-2-raw-v1/test-00000-of-00001.parquet", "wiki.test.raw"};

constexpr Corpus kPtb{"ptb", "sentence", "", "data", LineRule::strip};
constexpr Split kPtbTrain{kPtb, "", "ptb.train.txt",
                          "fcea919f6cf83f35d4d00c6cbf08040d13d4155226340912e2fef9c9c4102cbf"};
constexpr Split kPtbValidation{kPtb, "", "ptb.valid.txt",
                               "c9fe6985fe0d4ccb578183407d7668fc6066c20700cb4cf87d8ff1cc34df1bf2"};
constexpr Split kPtbTest{kPtb, "", "ptb.test.txt",
                         "dd65dff31e70846b2a6030a87482edcd5d199130cdcfa1f3dccbb033728deee0"};

constexpr Corpus kC4{"c4", "text", "allenai/c4", "", LineRule::none};
constexpr Split kC4Train{kC4, "en/c4-train.00000-of-01024.json.gz", ""};
constexpr Split kC4Validation{kC4, "en/c4-validation.00000-of-00008.json.gz", ""};

using enum Method;
constexpr Recipe::Set kC4Windows{kC4Validation, documents, "", 256};
constexpr Recipe::Set kC4Start{kC4Validation, whole, " ", 256, 1100};

constexpr Recipe kRecipes[] = {
    {"gptq", "wikitext2", {kWikiTrain, stream, "\n\n"}, {kWikiTest, whole, "\n\n"}},
    {"gptq", "ptb-new", {kPtbTrain, stream, " "}, {kPtbTest, whole, " "}},
    {"gptq", "ptb", {kPtbTrain, stream, "\n\n"}, {kPtbValidation, whole, "\n\n"}},
    {"gptq", "c4-new", {kC4Train, documents}, kC4Start},
    {"gptq", "c4", {kC4Train, documents}, kC4Windows},
    {"sparsegpt", "wikitext2", {kWikiTrain, stream, " "}, {kWikiTest, whole, "\n\n"}},
    {"sparsegpt", "ptb", {kPtbTrain, stream, " "}, {kPtbTest, whole, " "}},
    {"sparsegpt", "c4", {kC4Train, documents}, kC4Start},
    {"wanda", "wikitext2", {kWikiTrain, stream, " "}, {kWikiTest, whole, "\n\n"}},
    {"wanda", "c4", {kC4Train, documents}, kC4Start},
};

bool has_parts(std::string_view name, std::string_view parts) {
  const std::size_t hyphen = parts.find('-');
  return name.find(parts.substr(0, hyphen)) != name.npos &&
         (hyphen == parts.npos || has_parts(name, parts.substr(hyphen + 1)));
}

}  // namespace

const Recipe& find_recipe(std::string_view name, std::string_view variant) {
  std::vector<std::string> names;
  std::vector<std::string> variants;
  for (const Recipe& recipe : kRecipes) {
    if (variants.empty() || variants.back() != recipe.variant) variants.emplace_back(recipe.variant);
    if (recipe.variant != variant) continue;
    if (has_parts(name, recipe.name)) return recipe;
    names.emplace_back(recipe.name);
  }
  if (names.empty()) {
    throw std::invalid_argument("unknown variant " + quote(variant) + "; the variants are " +
                                quote_list(variants));
  }
  throw std::invalid_argument("unknown recipe " + quote(name) + "; those of " + std::string(variant) +
                              " are " + quote_list(names));
}

}  // namespace tokenmill::calibration
