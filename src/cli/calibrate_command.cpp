#include <fmt/format.h>

#include <set>

#include "base/printable.h"
#include "base/text.h"
#include "calibration/calibrate.h"
#include "calibration/output_folder.h"
#include "cli/option_flags.h"
#include "cli/terminal.h"
#include "store/metadata.h"
#include "store/staging.h"

namespace tokenmill::cli {
namespace {

using namespace calibration;

/// As in CPython, the sign does not count.
Seed parse_seed(std::string_view text) {
  const std::uint64_t seed = parse_count(text.substr(text.starts_with('-') ? 1 : 0), 0, UINT64_MAX);
  return {static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)};
}

void say_set(const NamedSet& named) {
  const Json& description = named.set.description;
  const std::uint64_t length = description.at("length").as_count();
  const std::uint64_t tokens = named.set.ids.size();
  const std::string rows = count_of(description.at("source_rows").as_count(), "row");
  if (named.name == "calibration") {
    // Few documents may be long enough, and then the samples repeat them.
    std::set<std::uint64_t> drawn;
    if (description["method"] == Json("documents")) {
      for (const Json& origin : description.at("origins").as_array())
        drawn.insert(origin.at("row").as_count());
    }
    say("drew", fmt::format("{} of {} from {}{}", count_of(named.rows, "sample"), count_of(length, "token"),
                            drawn.empty() ? "" : with_commas(drawn.size()) + " of ", rows));
  } else {
    say("stream", fmt::format("{} for evaluation ({}) from {}", count_of(tokens, "token"),
                              count_of(tokens / length, "window"), rows));
  }
  if (!description.contains("skipped")) return;
  for (const auto& [reason, count] : description["skipped"].as_object())
    say("dropped", with_commas(count.as_count()) + " " + printable(reason));
}

class CalibrateCommand final : public Command {
  using Text = const std::string&;

  Help help() const override {
    return {"calibrate", "Draw calibration samples for quantization, and a stream for perplexity.",
            "RECIPE [INPUT...] -t TOKENIZER -o DIR", "wikitext2 -t facebook/opt-125m -o data/calibration"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"recipe", "RECIPE",
         "one of GPTQ's recipes: wikitext2, ptb, ptb-new, c4 or c4-new; for your own data, documents takes "
         "each sample from one document, and stream from anywhere in the joined text",
         store(recipe_), Flag::required},
        {"input", "INPUT", "your own data: anything that build reads, or a built dataset", collect(inputs_),
         Flag::list},
        {"-o,--output", "DIR", "the folder to write", store(output_), Flag::required},
        {"--samples", "N",
         "the number of calibration samples; for a recipe, 0 writes only the evaluation stream [default: "
         "128]",
         [this](Text v) { request_.samples = parse_count(v); }},
        {"--length", "L", "the sequence length of a sample [default: 2048]",
         [this](Text v) { request_.length = parse_count(v, 1); }},
        {"--seed", "S", "the seed that chooses the samples [default: 0]",
         [this](Text v) { request_.seed = parse_seed(v); }},
        {"--export", "npy|safetensors", "also write each set as an int64 matrix; may be repeated",
         [this](Text v) {
           exports_.push_back(static_cast<ArrayFormat>(parse_choice(v, {"npy", "safetensors"})));
         },
         Flag::repeated},
        {"--strict", "", "fail, as GPTQ does, if a document of exactly L tokens is drawn",
         turn(request_.strict, true)},
        threads_flag(request_.threads),
        json_flag(json_),
    };
    tokenizer_.add_to(flags, std::string(kTokenizerHelp) + "; a built dataset needs none", Flag::optional);
    add_noted(
        flags, recipe_flag_, "recipes",
        {{"--data-dir", "DIR", "a folder with local copies of the corpora, in place of downloads",
          store(data_dir_)},
         {"--variant", "gptq|sparsegpt|wanda", "whose datautils.py to reproduce [default: gptq]",
          store(variant_)},
         {"--no-evaluation", "", "write the samples, but no evaluation stream", turn(evaluates_, false)}});
    add_noted(flags, own_flag_, "own data",
              {{"--join", "TEXT", "the text between a stream's documents [default: \\n\\n]",
                [this](Text v) { own_.join = resolve_escapes(v); }},
               reading_.flag("field"),
               reading_.flag("input_format"),
               reading_.flag("encoding"),
               reading_.flag("separator"),
               reading_.flag("bad_records"),
               reading_.flag("replace_invalid")});
    return flags;
  }

  /// Adds flags that belong to one kind of run. `given` gets the name of any that is used.
  static void add_noted(std::vector<Flag>& flags, std::string& given, const std::string& kind,
                        std::vector<Flag> more) {
    for (Flag& flag : more) {
      flag.help = kind + ": " + flag.help;
      flag.set = [&given, name = flag.names, set = flag.set](Text value) {
        given = name;
        set(value);
      };
      flags.push_back(std::move(flag));
    }
  }

  int run(const Plugins& plugins) override {
    if (output_.empty()) throw std::invalid_argument("--output is empty");
    check_output_folder(resolve_output(output_));
    check_writable(output_);
    const auto start = std::chrono::steady_clock::now();
    request_.open_table = plugins.open_table;
    const bool is_own = recipe_ == name_of(Method::documents) || recipe_ == name_of(Method::stream);
    is_own ? draw_own(plugins) : draw_recipe(plugins);

    defer_interrupts();
    const Json manifest = write_sets(sets_, loaded_, exports_, output_, check_interrupt);
    say("wrote",
        printable(output_.string()) + " in " + format_duration(std::chrono::steady_clock::now() - start));
    for (const NamedSet& named : sets_) say_set(named);
    if (json_) print(manifest.dump(2) + "\n");
    return 0;
  }

  void draw_recipe(const Plugins& plugins) {
    const Recipe& recipe = find_recipe(recipe_, variant_);
    if (!inputs_.empty() || !own_flag_.empty()) {
      throw std::invalid_argument((inputs_.empty() ? own_flag_ : "INPUT") +
                                  " is for `documents` and `stream`; a recipe's files go into --data-dir");
    }
    if (request_.samples == 0 && !evaluates_)
      throw std::invalid_argument("--samples 0 and --no-evaluation leave nothing to write");
    loaded_ = tokenizer_.load(plugins, false);
    if (!loaded_) throw std::invalid_argument("--tokenizer is required");
    const RecipeSets sets(recipe, *loaded_, request_, data_dir_, plugins.download_corpus);
    if (request_.samples != 0) sets_.push_back({"calibration", sets.samples(), request_.samples});
    if (evaluates_) sets_.push_back({"evaluation", sets.evaluation(), 1});
  }

  void draw_own(const Plugins& plugins) {
    if (!recipe_flag_.empty()) throw std::invalid_argument(recipe_flag_ + " is for the published recipes");
    own_.method = recipe_ == name_of(Method::stream) ? Method::stream : Method::documents;
    own_.reading = reading_.options;
    own_.inputs.takes_train = true;
    for (const std::string& input : inputs_) own_.inputs.add(input, output_);
    loaded_ = tokenizer_.load(plugins);
    sets_.push_back({"calibration", own_samples(own_, loaded_, request_), request_.samples});
    if (loaded_ || own_.inputs.inputs[0].kind != Input::Kind::dataset) return;
    const Dataset dataset = own_.inputs.inputs[0].dataset();
    if (manifest_of(dataset).tokenizer) loaded_ = dataset.tokenizer();
  }

  std::string recipe_;
  std::vector<std::string> inputs_;
  std::filesystem::path output_;
  TokenizerFlags tokenizer_;
  Request request_;
  std::vector<ArrayFormat> exports_;
  bool json_ = false;

  std::string recipe_flag_;
  std::optional<std::filesystem::path> data_dir_;
  std::string variant_ = "gptq";
  bool evaluates_ = true;

  std::string own_flag_;
  OptionFlags reading_;
  OwnData own_;

  std::optional<Tokenizer> loaded_;
  std::vector<NamedSet> sets_;
};

}  // namespace

std::unique_ptr<Command> calibrate_command() { return std::make_unique<CalibrateCommand>(); }

}  // namespace tokenmill::cli
