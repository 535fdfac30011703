#include <array>

#include "base/printable.h"
#include "base/require.h"
#include "options/fields.h"
#include "options/shard.h"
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
       "the kind of data: documents, conversations, fields for a prompt template, amino acid sequences, or "
       "token ids [default: text]",
       member(&O::kind),
       {.key = OptionKey::content, .flag = "--as"}},
      {"field", "NAME",
       "the field or column that holds the text; meta.body names a nested one; if repeated, the first that a "
       "record has is read [default: text, or sequence for proteins]",
       field_names()},
      {"keep", "NAME[:TYPE]",
       "store another field as a column, as JSON or with a type such as text or float32; NAME? allows "
       "records without it; may be repeated",
       member(&O::keep)},
      {"input_format", "F",
       "one of jsonl, json, text, lines, paragraphs, csv, tsv, fasta, parquet or arrow; to override a wrong "
       "guess, "
       "also jsonl-strict, json-array, json-indented, tsv-quoted or tsv-unquoted [default: by each file's "
       "name and content]",
       member(&O::input_format)},
      {"encoding", "NAME",
       "the character encoding of files without a byte order mark, such as windows-1252 [default: UTF-8]",
       member(&O::encoding)},
      {"separator", "TEXT",
       "the text between the documents of a text file, or the delimiter of a CSV file [default: one document "
       "for each text file; a delimiter is detected]",
       member(&O::separator, Type::escaped_text)},
      {"csv_header_line",
       "N",
       "the line that holds a CSV file's header, from 1 [default: the first that names a field]",
       member(&O::csv_header_line),
       {.min = 1}},
      {"skip_initial_space",
       "",
       "ignore a space after each CSV delimiter [default: if the header has one]",
       member(&O::skip_initial_space),
       {.negated_help = "keep a space after a CSV delimiter"}},
      {"input_tokenizer", "NAME", "the tokenizer that made a Megatron .bin/.idx pair among the inputs",
       input_tokenizer()},
      {"eod",
       "TOKEN",
       "the end-of-document token that is appended to each document [default: the tokenizer's EOS]",
       end_of_document(),
       {.negated_help = "append no end-of-document token"}},
      {"keep_empty", "", "store empty documents instead of dropping them", member(&O::keep_empty)},
      {"split_special_tokens",
       "",
       "encode the text of special tokens, such as <|endoftext|>, as ordinary text [default: as the "
       "tokenizer does; in a chat, those that frame its turns]",
       member(&O::split_special_tokens),
       {.negated_help = "give special tokens in the text their ids, even those that frame a chat's turns"}},
      {"max_length",
       "N",
       "the longest sequence to store, with its special tokens; longer text is truncated, and chats follow "
       "--too-long [default: no limit]",
       member(&O::max_length),
       {.min = 1}},
      {"dtype", "T",
       "the integer type of the stored ids [default: uint16 where Megatron uses it, else int32]",
       member(&O::dtype)},
      {"validation_share",
       "SHARE",
       "hold out this share of the records, and write DIR/train and DIR/validation",
       member(&O::validation_share),
       {.key = OptionKey::content}},
      {"validation_seed",
       "N",
       "the seed that chooses the validation set [default: 42]",
       member(&O::validation_seed),
       {.key = OptionKey::content, .max = UINT32_MAX}},
      {"validation_draw",
       "hash|ms-swift",
       "choose the validation set by a hash of the content, so that a record stays on its side as the corpus "
       "grows, or by position as ms-swift does [default: hash]",
       member(&O::validation_draw),
       {.key = OptionKey::content}},
      {"bad_records", "fail|skip",
       "stop at the first malformed record, or skip them and list each in dropped.jsonl [default: fail]",
       member(&O::bad_records)},
      {"max_bad_share", "SHARE",
       "fail if a larger share of the records is skipped. Unless it is given, half may be if they are ten "
       "or fewer [default: 10%]",
       member(&O::max_bad_share)},
      {"replace_invalid", "",
       "replace invalid UTF-8 and lone surrogates with U+FFFD, instead of taking the record for malformed",
       member(&O::replace_invalid)},
      {"max_record_size", "SIZE", "treat a larger record as malformed [default: 2G, or what memory allows]",
       member(&O::max_record_size, Type::size)},
      {"shard",
       "I/N",
       "do only shard I of N, counted from 0; `tokenmill merge` joins the shards",
       shard_of_build(),
       {.key = OptionKey::content}},
      {"threads",
       "N",
       "the number of threads, which never changes the result [default: every core that the process may use]",
       member(&O::threads),
       {.key = OptionKey::none, .max = 1024}},
      {"memory",
       "SIZE",
       "a memory limit for the whole process, such as 2G",
       member(&O::memory, Type::size),
       {.key = OptionKey::none}},
      {"append",
       "",
       "tokenize only the inputs that the output lacks, and add them to it as a new part",
       member(&O::append),
       {.key = OptionKey::none}},
      {"force",
       "",
       "build again even if the output is up to date",
       member(&O::force),
       {.key = OptionKey::none}},
  };
}

std::vector<Option> chat_options() {
  using O = ChatOptions;
  return {
      {"chat_template",
       "NAME|FILE",
       "a Jinja file, or the name of a template such as qwen2_5 [default: the model's own]",
       member(&O::chat_template, Type::path),
       {.key = OptionKey::content}},
      {"template_variables",
       "NAME=VALUE",
       "pass a variable to the template, such as enable_thinking=false; may be repeated",
       member(&O::template_variables, Type::json_mapping),
       {.flag = "--template-variable"}},
      {"train", "all|last|everything",
       "the loss mask: every assistant turn, only the last, or every token [default: the assistant turns "
       "that are not part of a prompt field]",
       member(&O::train)},
      {"row_per_answer", "", "write one row for each assistant turn, with the turns before it as context",
       member(&O::row_per_answer)},
      {"pairs", "", "store preference pairs for DPO, with a chosen and a rejected side", member(&O::pairs)},
      {"unpaired", "", "store desirable and undesirable answers for KTO, each with its label",
       member(&O::unpaired)},
      {"accept_loss", "fields|messages|reasoning|tools|all",
       "keep a record although the template or layout leaves this part of it out; may be repeated",
       member(&O::accept_loss)},
      {"replica", "", "give exactly the rows of transformers or ms-swift, even where those are wrong",
       member(&O::replica)},
      {"loss_scale", "", "store each token's loss weight in the column loss_scale", member(&O::loss_scale)},
      {"weigh", "RULE",
       "with a named template, weight the parts of an answer by one of ms-swift's rules, such as hermes or "
       "react; may be repeated",
       member(&O::weigh)},
      {"swift_version", "2.6.1|3.0.0|3.10.0|4.5.2",
       "with a named template, the release of ms-swift whose ids to give [default: 4.5.2]",
       member(&O::swift_version)},
      {"too_long", "drop|cut|cut-left|turns|split",
       "for a conversation above --max-length: drop it, truncate its end or its start, keep the first whole "
       "exchanges that fit, or split it into rows [default: drop]",
       member(&O::too_long)},
      {"end_of_turn", "TOKEN",
       "a token that ends an answer, for a template that writes none; may be repeated",
       member(&O::end_of_turn)},
      {"rename", "OLD=NEW", "read the field OLD as if it were named NEW; OLD= ignores it; may be repeated",
       member(&O::rename)},
      {"parse_arguments", "",
       "parse the arguments of tool calls as JSON, even for a template that takes them as text",
       member(&O::parse_arguments)},
      {"model_name", "TEXT", "the text for {{NAME}} in answers; give it twice for Chinese and English",
       member(&O::model_name)},
      {"model_author", "TEXT", "the text for {{AUTHOR}} in answers; give it twice for Chinese and English",
       member(&O::model_author)},
      {"media", "FAMILY",
       "whose rules count the tokens of images, video and audio: a family such as qwen3_vl or gemma3, or "
       "processor to ask transformers [default: the model's]",
       member(&O::media)},
      {"media_dir", "DIR", "the folder in which relative paths of media start [default: .]",
       member(&O::media_dir)},
      {"media_settings",
       "NAME=VALUE",
       "a setting of the media processor, such as max_pixels=200704 or fps=2; may be repeated",
       member(&O::media_settings),
       {.flag = "--media-setting"}},
      {"media_hook", "FILE:FUNCTION",
       "a Python function of your own that gives the tokens for each image, video or sound",
       member(&O::media_hook, Type::hook)},
  };
}

std::vector<Option> prompt_options() {
  using O = PromptOptions;
  return {
      {"prompt", "FORMAT",
       "the template that a record's fields fill, such as 'Review: {sentence}'; it may have the slots [K], "
       "[T] and [P] [default: the task's, or else the text field]",
       member(&O::format)},
      {"prompt_pair", "FORMAT", "the template of the second text, for a sentence pair",
       member(&O::pair_format)},
      {"target", "FORMAT",
       "the template of the answer, such as '{answer}'; it follows the prompt, and only it is trained",
       member(&O::target)},
      {"seq2seq", "", "store the answer as the labels of an encoder-decoder model, such as T5",
       member(&O::seq2seq)},
      {"task", "NAME", "use a benchmark's fields and labels, such as glue/sst2 or superglue/record",
       member(&O::task)},
      {"label_field", "NAME", "the field that holds the class or score [default: label]",
       member(&O::label_field)},
      {"label_names", "A,B", "the names of the classes in order, if labels are given by name",
       member(&O::label_names, Type::comma_list)},
      {"max_chars", "N",
       "truncate each field to N characters; 0 means no limit [default: none, or with slots the task's]",
       member(&O::max_chars)},
      {"task_token_order", "PTKY|KTPY",
       "the order in which [P], [T], [K] and [Y] are added to the vocabulary [default: PTKY]",
       member(&O::task_token_order, Type::choice)},
      {"prefix_space", "", "do not turn on a byte-level tokenizer's prefix space for a template with slots",
       member(&O::prefix_space)},
      {"task_style",
       "0|1",
       "which of PromptCARE's two forms to derive for the tasks WiC and WSC",
       member(&O::task_style),
       {.max = 1}},
      {"wic_question", "FORMAT", "the question about {word} that WiC asks in style 0",
       member(&O::wic_question)},
      {"first_entity", "", "for the task ReCoRD, write a row for only the first entity of each query",
       member(&O::first_entity)},
  };
}

std::vector<Option> protein_options() {
  using O = ProteinOptions;
  return {
      {"strict", "", "treat a residue that has no id of its own as an error", member(&O::strict)},
      {"keep_case", "", "store whether each residue was in upper case, in the column is_upper",
       member(&O::keep_case)},
      {"remove", "stop|gaps|insertions",
       "remove a final *, each gap -, or the lower-case insertions of A3M; may be repeated",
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
