#include <array>

#include "base/printable.h"
#include "base/require.h"
#include "options/fields.h"
#include "tokenizer/engine.h"

namespace tokenmill {
namespace {

using option_fields::member;
using Type = OptionType;

/// The first name is BuildOptions::field, and the others are its fallbacks.
Option::Field field_names() {
  return {Type::texts,
          [](const BuildOptions& options, const Option&) {
            if (options.fallback_fields.empty()) return Json(field_of(options));
            Json::Array names{options.field};
            names.insert(names.end(), options.fallback_fields.begin(), options.fallback_fields.end());
            return Json(names);
          },
          [](BuildOptions& options, const Json& json, const Option& row) {
            const auto names = json.is_null() ? option_fields::Texts()
                                              : option_fields::from_json<option_fields::Texts>(json, row);
            options.field = names.empty() ? "" : names[0];
            options.fallback_fields.assign(names.begin() + (names.empty() ? 0 : 1), names.end());
          }};
}

Option::Field end_of_document() {
  return {Type::token_or_bool,
          [](const BuildOptions& options, const Option&) {
            return options.eod.empty() ? Json(options.add_eod) : Json(options.eod);
          },
          [](BuildOptions& options, const Json& json, const Option&) {
            json.is_string() ? void(options.eod = json.as_string())
                             : void(options.add_eod = json.bool_or(true));
          }};
}

Option::Field shard_of_build() {
  return {Type::shard,
          [](const BuildOptions& options, const Option&) {
            return options.shard ? Json::array({options.shard->index, options.shard->count}) : Json();
          },
          [](BuildOptions& options, const Json& json, const Option&) {
            if (json.is_null()) return options.shard.reset();
            options.shard = parse_shard(json.as_string());
          }};
}

Option::Field input_tokenizer() {
  const auto fingerprint = [](const BuildOptions& options, const Option&) {
    return options.input_tokenizer ? Json(options.input_tokenizer->engine().fingerprint()) : Json();
  };
  return {Type::tokenizer, fingerprint, nullptr};
}

// Each row has the name, the value's name, the help, the field, and any details.
std::vector<Option> common_options() {
  using O = BuildOptions;
  return {
      {"kind",
       "text|chat|prompt|protein|ids",
       "the kind of data [default: text]",
       member(&O::kind),
       {.key = OptionKey::content, .flag = "--as"}},
      {"field", "NAME", "where the text is; dots lead inside; may be repeated [default: text, or sequence]",
       field_names()},
      {"keep", "NAME[:TYPE]", "store another field as a column; may be repeated", member(&O::keep)},
      {"input_format", "F",
       "jsonl, json, text, lines, paragraphs, csv, tsv, fasta, parquet, arrow; to override a guess, "
       "jsonl-strict, json-array, json-indented, tsv-quoted, tsv-unquoted",
       member(&O::input_format)},
      {"encoding", "NAME", "of text files without a byte order mark, such as windows-1252 [default: UTF-8]",
       member(&O::encoding)},
      {"separator", "TEXT", "what stands between a text's documents, or a table's cells",
       member(&O::separator, Type::escaped_text)},
      {"csv_header_line",
       "N",
       "the line of a table's header [default: the first that names a field]",
       member(&O::csv_header_line),
       {.min = 1}},
      {"skip_initial_space",
       "",
       "drop a space after a table's separator [default: if the header has one]",
       member(&O::skip_initial_space),
       {.negated_help = "keep it"}},
      {"input_tokenizer", "NAME", "the tokenizer that made a Megatron pair among the inputs",
       input_tokenizer()},
      {"eod",
       "TOKEN",
       "the token that ends each document [default: the tokenizer's EOS]",
       end_of_document(),
       {.negated_help = "add no end-of-document token"}},
      {"keep_empty", "", "keep empty documents", member(&O::keep_empty)},
      {"split_special_tokens",
       "",
       "encode special tokens inside documents as plain text",
       member(&O::split_special_tokens),
       {.negated_help = "give them their ids, even those that frame a chat's turns"}},
      {"max_length",
       "N",
       "cut each row to N ids, the added ones included",
       member(&O::max_length),
       {.min = 1}},
      {"dtype", "T", "the ids' type [default: uint16 where Megatron uses it, else int32]", member(&O::dtype)},
      {"validation_share",
       "SHARE",
       "write DIR/train, and DIR/validation with this share of the records",
       member(&O::validation_share),
       {.key = OptionKey::content}},
      {"validation_seed",
       "N",
       "for drawing those [default: 42]",
       member(&O::validation_seed),
       {.key = OptionKey::content, .max = UINT32_MAX}},
      {"validation_draw",
       "hash|ms-swift",
       "by content, so that a record keeps its side, or as ms-swift draws [default: hash]",
       member(&O::validation_draw),
       {.key = OptionKey::content}},
      {"bad_records", "fail|skip", "stop at the first, or count and list them all [default: fail]",
       member(&O::bad_records)},
      {"max_bad_share", "SHARE", "fail if more of the records are skipped [default: 10%]",
       member(&O::max_bad_share)},
      {"replace_invalid", "", "put U+FFFD in place of invalid UTF-8 and lone surrogates",
       member(&O::replace_invalid)},
      {"max_record_size", "SIZE", "a larger record is a bad one [default: 2G, or what memory allows]",
       member(&O::max_record_size, Type::size)},
      {"shard",
       "I/N",
       "build share I, from 0, of N; `tokenmill merge` joins them",
       shard_of_build(),
       {.key = OptionKey::content}},
      {"threads",
       "N",
       "[default: every core that the process may use]",
       member(&O::threads),
       {.key = OptionKey::none, .max = 1024}},
      {"memory",
       "SIZE",
       "a bound for the whole process, such as 2G",
       member(&O::memory, Type::size),
       {.key = OptionKey::none}},
      {"append",
       "",
       "add the inputs that the output lacks, as a new part",
       member(&O::append),
       {.key = OptionKey::none}},
      {"force", "", "build even if the output is up to date", member(&O::force), {.key = OptionKey::none}},
  };
}

std::vector<Option> chat_options() {
  using O = ChatOptions;
  return {
      {"chat_template",
       "NAME|FILE",
       "such as qwen2_5, or a file [default: the model's own]",
       member(&O::chat_template, Type::path),
       {.key = OptionKey::content}},
      {"template_variables",
       "NAME=VALUE",
       "such as enable_thinking=false; may be repeated",
       member(&O::template_variables, Type::json_mapping),
       {.flag = "--template-variable"}},
      {"train", "all|last|everything",
       "every answer, the last turn's, or all tokens [default: answers outside the prompt]",
       member(&O::train)},
      {"row_per_answer", "", "one row for each answer, with all that came before it",
       member(&O::row_per_answer)},
      {"pairs", "", "store the chosen and the rejected side of preference pairs (DPO)", member(&O::pairs)},
      {"unpaired", "", "keep undesirable answers too, and store each record's label (KTO)",
       member(&O::unpaired)},
      {"accept_loss", "fields|messages|reasoning|tools|all",
       "keep a record whose row lacks these; may be repeated", member(&O::accept_loss)},
      {"replica", "", "the rows of transformers or ms-swift, even where they are wrong", member(&O::replica)},
      {"loss_scale", "", "store the messages' weights as a column", member(&O::loss_scale)},
      {"weigh", "RULE", "for a named template: such as hermes or react; may be repeated", member(&O::weigh)},
      {"swift_version", "2.6.1|3.0.0|3.10.0|4.5.2",
       "for a named template: the ms-swift to reproduce [default: 4.5.2]", member(&O::swift_version)},
      {"too_long", "drop|cut|cut-left|turns|split",
       "what becomes of a row above --max-length [default: drop]", member(&O::too_long)},
      {"end_of_turn", "TOKEN", "a stop, for a template that writes none; may be repeated",
       member(&O::end_of_turn)},
      {"rename", "OLD=NEW", "read a field under another name; may be repeated", member(&O::rename)},
      {"parse_arguments", "", "read arguments as JSON even for a template that takes text",
       member(&O::parse_arguments)},
      {"model_name", "TEXT", "replaces {{NAME}}; twice for Chinese and English", member(&O::model_name)},
      {"model_author", "TEXT", "replaces {{AUTHOR}} likewise", member(&O::model_author)},
      {"media", "FAMILY", "such as qwen3_vl or gemma3, or processor [default: the model's]",
       member(&O::media)},
      {"media_dir", "DIR", "where relative paths of media start [default: .]", member(&O::media_dir)},
      {"media_settings",
       "NAME=VALUE",
       "such as max_pixels=200704 or fps=2; may be repeated",
       member(&O::media_settings),
       {.flag = "--media-setting"}},
      {"media_hook", "FILE:FUNCTION", "Python code that gives each medium's tokens",
       member(&O::media_hook, Type::hook)},
  };
}

std::vector<Option> prompt_options() {
  using O = PromptOptions;
  return {
      {"prompt", "FORMAT", "a template such as '{sentence} [K] [T] [P]'", member(&O::format)},
      {"prompt_pair", "FORMAT", "the second text of a pair without slots", member(&O::pair_format)},
      {"target", "FORMAT", "the answer, such as ' {answer}': appended, and alone trained",
       member(&O::target)},
      {"seq2seq", "", "store the answer as an encoder-decoder's labels instead", member(&O::seq2seq)},
      {"task", "NAME", "preset columns and labels, as in glue/sst2 or superglue/record", member(&O::task)},
      {"label_field", "NAME", "the field that holds the label [default: label]", member(&O::label_field)},
      {"label_names", "A,B", "the classes, for labels that are names",
       member(&O::label_names, Type::comma_list)},
      {"max_chars", "N", "cut each field to N characters; 0 for none [default: the task's, with slots]",
       member(&O::max_chars)},
      {"task_token_order", "PTKY|KTPY", "the order of the task tokens' ids [default: PTKY]",
       member(&O::task_token_order, Type::choice)},
      {"prefix_space", "", "leave a byte-level tokenizer's prefix space as it is", member(&O::prefix_space)},
      {"task_style",
       "0|1",
       "the style of WiC's and WSC's derived fields",
       member(&O::task_style),
       {.max = 1}},
      {"wic_question", "FORMAT", "the question that WiC's style 0 asks about {word}",
       member(&O::wic_question)},
      {"first_entity", "", "a row for only the first entity of a ReCoRD query", member(&O::first_entity)},
  };
}

std::vector<Option> protein_options() {
  using O = ProteinOptions;
  return {
      {"strict", "", "refuse a residue that has no id of its own", member(&O::strict)},
      {"keep_case", "", "store the case as the column is_upper", member(&O::keep_case)},
      {"remove", "stop|gaps|insertions", "a final *, each -, or lower case; may be repeated",
       member(&O::remove)},
      {"merge_unknown", "", "", member(&O::merge_unknown)},
  };
}

}  // namespace

std::span<const OptionGroup> option_groups() {
  static const std::array<OptionGroup, 4> kGroups{{{"", common_options()},
                                                   {"chat", chat_options()},
                                                   {"prompt", prompt_options()},
                                                   {"protein", protein_options()}}};
  return kGroups;
}

}  // namespace tokenmill
