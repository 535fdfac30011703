#include <charconv>

#include "base/printable.h"
#include "base/text.h"
#include "cli/chat_flags.h"
#include "cli/command.h"
#include "cli/prompt_flags.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "pipeline/publish.h"
#include "store/account.h"
#include "store/dtype.h"
#include "store/staging.h"

namespace tokenmill::cli {
namespace {

double parse_share(std::string_view text) {
  double share = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), share);
  const std::string_view unit(end, text.end());
  if (error != std::errc() || !(unit.empty() || unit == "%"))
    throw std::invalid_argument(quote(text) + " is not a share such as 0.05 or 5%");
  return unit.empty() ? share : share / 100;
}

Shard parse_shard(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == text.npos) throw std::invalid_argument(quote(text) + " is not a shard such as 0/16");
  return {static_cast<std::uint32_t>(parse_count(text.substr(0, slash), 0, UINT32_MAX)),
          static_cast<std::uint32_t>(parse_count(text.substr(slash + 1), 1, UINT32_MAX))};
}

void add_protein_flags(std::vector<Flag>& flags, ProteinOptions& options) {
  flags.push_back({"--strict", "", "protein: give each residue one id, or fail", turn(options.strict, true)});
  flags.push_back(
      {"--keep-case", "", "protein: store the case as the column is_upper", turn(options.keep_case, true)});
  flags.push_back({"--remove", "stop|gaps|insertions",
                   "protein: a final *, each -, or lower case; may be repeated", collect(options.remove),
                   Flag::repeated});
}

class BuildCommand final : public Command {
  Help help() const override {
    return {"build", "Tokenize documents into a dataset.", "INPUT... -t TOKENIZER -o DIR",
            "corpus/*.jsonl -t openai-community/gpt2 -o data/web"};
  }

  std::vector<Flag> flags() override {
    BuildOptions& o = options_;
    using Text = const std::string&;
    std::vector<Flag> flags{
        {"input", "INPUT", "files, folders, globs, datasets, URLs, or - for standard input", collect(inputs_),
         Flag::required | Flag::list},
        {"-o,--output", "DIR", "the dataset to write; may be a URL", store(o.output), Flag::required},
        {"--as", "text|chat|prompt|protein", "the kind of data [default: text]", store(o.kind)},
        field_flag(
            "holds the text; dots lead inside; if repeated, the first a record has [default: text, sequence]",
            o.field, o.fallback_fields),
        {"--keep", "NAME[:TYPE]", "store another field as a column; may be repeated", collect(o.keep),
         Flag::repeated},
        {"--input-format", "F",
         "jsonl, json, text, lines, paragraphs, csv, tsv, fasta, parquet, arrow; or, to override a guess, "
         "jsonl-strict, json-array, json-indented, tsv-quoted, tsv-unquoted",
         store(o.input_format)},
        {"--encoding", "NAME",
         "of text files without a byte order mark, such as windows-1252 [default: UTF-8]", store(o.encoding)},
        {"--separator", "TEXT", "what stands between a text's documents, or a table's cells",
         [&o](Text v) { o.separator = resolve_escapes(v); }},
        {"--input-tokenizer", "NAME", "the tokenizer that made a Megatron pair among the inputs",
         store(input_tokenizer_)},
        {"--eod", "TOKEN", "the token that ends each document [default: the tokenizer's EOS]", store(o.eod)},
        {"--no-eod", "", "add no end-of-document token", turn(o.add_eod, false)},
        {"--keep-empty", "", "keep empty documents", turn(o.keep_empty, true)},
        {"--split-special-tokens", "", "encode special tokens inside documents as plain text",
         turn(o.split_special_tokens, true)},
        {"--no-split-special-tokens", "", "give them their ids, even those that frame a chat's turns",
         turn(o.split_special_tokens, false)},
        {"--max-length", "N", "cut each row to N ids, the added ones included",
         [&o](Text v) { o.max_length = parse_count(v, 1); }},
        {"--dtype", "T", "the ids' type [default: uint16 where Megatron uses it, else int32]",
         [&o](Text v) { o.dtype = parse_dtype(v); }},
        {"--validation-share", "SHARE", "write DIR/train, and DIR/validation with this share of the records",
         [&o](Text v) { o.validation_share = parse_share(v); }},
        {"--validation-seed", "N", "for drawing those [default: 42]",
         [&o](Text v) { o.validation_seed = static_cast<std::uint32_t>(parse_count(v, 0, UINT32_MAX)); }},
        {"--bad-records", "fail|skip", "stop at the first, or count and list them all [default: fail]",
         [&o](Text v) { o.bad_records = parse_bad_records(v); }},
        {"--max-bad-share", "SHARE", "fail if more of the records are skipped [default: 10%]",
         [&o](Text v) { o.max_bad_share = parse_share(v); }},
        {"--replace-invalid", "", "put U+FFFD in place of invalid UTF-8 and lone surrogates",
         turn(o.replace_invalid, true)},
        {"--max-record-size", "SIZE", "a larger record is a bad one [default: 2G, or what memory allows]",
         [&o](Text v) { o.max_record_size = parse_bytes(v); }},
        {"--shard", "I/N", "build share I, from 0, of N; `tokenmill merge` joins them",
         [&o](Text v) { o.shard = parse_shard(v); }},
        threads_flag(o.threads),
        {"--memory", "SIZE", "a bound for the whole process, such as 2G",
         [&o](Text v) { o.memory = parse_bytes(v); }},
        {"--force", "", "build even if the output is up to date", turn(o.force, true)},
        json_flag(json_),
    };
    tokenizer_.add_to(flags, "a hub id, a model folder or a tokenizer file", Flag::required);
    for (Flag& flag : chat_flags(o.chat)) flags.push_back(std::move(flag));
    add_prompt_flags(flags, o.prompt);
    add_protein_flags(flags, o.protein);
    return flags;
  }

  int run(const Plugins& plugins) override {
    if (options_.output.empty()) throw std::invalid_argument("--output is empty");
    const auto start = std::chrono::steady_clock::now();
    const Published result = build_with_progress(plugins);
    if (result.resumed_bytes != 0)
      say("resumed", "after " + format_bytes(result.resumed_bytes) + " of input");
    for (const auto& [location, manifest] : result.datasets)
      say_summary(result.reused ? "reused" : "wrote", location, manifest, start);
    const auto& [location, manifest] = result.datasets[0];
    const std::string shown = shown_location(location);
    if (options_.shard) {
      if (options_.shard->index != 0 && !Account::from_json(manifest.records).dropped.empty())
        say("note", "until the merge, the lines of a file that shards share count from this shard's start");
      say("next", "tokenmill merge, once all shards are built");
    } else {
      say("next", "tokenmill inspect " + shell_word(shown));
    }
    if (!json_) return 0;
    Json summary = summary_json(location, manifest);
    summary.set("reused", result.reused);
    summary.set("resumed_bytes", result.resumed_bytes);
    print(summary.dump(2) + "\n");
    return 0;
  }

  Published build_with_progress(const Plugins& plugins) {
    const Tokenizer tokenizer = *tokenizer_.load(plugins);
    if (input_tokenizer_) {
      TokenizerOptions options;
      options.download = plugins.download;
      options_.input_tokenizer = Tokenizer::load(*input_tokenizer_, options);
    }
    add_chat_plugins(options_, plugins);
    defer_interrupts();
    try {
      ProgressBar bar;
      options_.progress = [&](const Progress& progress) {
        check_interrupt();
        bar.show(progress);
      };
      const std::unique_ptr<Encoder> encoder = make_encoder(tokenizer, options_);
      BuildJob job{{}, *encoder, tokenizer, options_, plugins.open_table};
      job.inputs.keeps_splits = true;
      for (const std::string& name : inputs_) job.inputs.add(name, options_.output);
      return publish_build(job);
    } catch (...) {
      if (Staging::exists_for(local_place_of(options_.output))) {
        say("stopped", std::string("the work so far is kept ") +
                           (is_url(options_.output.native()) ? "in the cache" : "beside the output") +
                           "; the same command goes on from there");
      }
      throw;
    }
  }

  std::vector<std::string> inputs_;
  TokenizerFlags tokenizer_;
  std::optional<std::string> input_tokenizer_;
  BuildOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> build_command() { return std::make_unique<BuildCommand>(); }

}  // namespace tokenmill::cli
