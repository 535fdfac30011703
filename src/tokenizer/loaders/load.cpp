#include "tokenizer/loaders/load.h"

#include "base/file.h"
#include "base/printable.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/locate.h"
#include "tokenizer/loaders/tokenizer_json.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

const std::string& keep_file(TokenizerSource& source, const std::string& name, const fs::path& path) {
  return *(source.files[name] = std::make_shared<const std::string>(read_file(path)));
}

TokenizerSpec read_spec(const fs::path& path) {
  TokenizerSpec spec;
  const bool is_folder = fs::is_directory(path);
  const fs::path file = is_folder ? path / "tokenizer.json" : path;
  if (!fs::exists(file)) throw TokenizerError("this folder has no tokenizer.json");
  read_tokenizer_json(keep_file(spec.source, "tokenizer.json", file), spec);
  if (is_folder && fs::exists(path / "tokenizer_config.json")) {
    spec.source.config =
        Json::parse(keep_file(spec.source, "tokenizer_config.json", path / "tokenizer_config.json"));
  }
  return spec;
}

}  // namespace

std::shared_ptr<const TokenizerEngine> load_engine(const std::string& name, const TokenizerOptions& options) {
  const fs::path path = locate_tokenizer(name, options);
  try {
    if (!options.use_fast) refuse("use_fast=False");
    TokenizerSpec spec = read_spec(path);
    spec.source.name = name;
    return std::make_shared<TokenizerEngine>(make_model(std::move(spec.model)), std::move(spec.stages),
                                             std::move(spec.source));
  } catch (const JsonError& error) {
    throw TokenizerError(printable(name) + ": " + error.what(),
                         "Check that the file is whole, and a tokenizer's.");
  } catch (const TokenizerError& error) {
    throw TokenizerError(printable(name) + ": " + error.what());
  }
}

}  // namespace tokenmill
