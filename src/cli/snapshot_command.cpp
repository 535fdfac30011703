#include <algorithm>

#include "base/file.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/option_flags.h"
#include "cli/snapshot_sample.h"
#include "cli/split_files.h"
#include "cli/terminal.h"
#include "encoders/chat/row_maker.h"
#include "pipeline/first_record.h"
#include "records/filled_fields.h"
#include "records/formats.h"
#include "report/diff/snapshot_file.h"
#include "store/outputs.h"
#include "tokenmill/error.h"

namespace tokenmill::cli {
namespace {

void write_snapshot_file(const std::filesystem::path& path, std::string_view text) {
  write_whole(path, [&](const File& file) { file.write(text); });
}

class SnapshotCommand final : public Command {
  Help help() const override {
    return {"snapshot", "Encode one conversation, to compare it later with diff.",
            "-t TOKENIZER [INPUT] [--chat-template NAME|FILE] [-o FILE]",
            "-t Qwen/Qwen2.5-7B-Instruct --chat-template qwen2_5 -o new_input_ids.txt"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"input", "INPUT",
         "a file whose first conversation is encoded [default: a sample that suits the template]",
         store(input_)},
        {"-o,--output", "FILE", "the file to write [default: standard output]", store(output_)},
        {"--labels", "", "write the labels as well as the ids", turn(has_labels_, true)},
        {"--save-sample", "FILE", "also write the sample conversation, to encode it with another tool",
         store(sample_file_)},
        flags_.flag("field"),
        flags_.flag("input_format"),
        flags_.flag("encoding"),
        flags_.flag("max_length", "the sequence length above which --too-long applies"),
        flags_.flag("split_special_tokens", "encode special tokens inside messages as plain text"),
    };
    tokenizer_.add_to(flags, kTokenizerHelp, Flag::required);
    constexpr std::array kForBuilds{"pairs", "unpaired", "row_per_answer", "accept_loss", "replica"};
    for (const Option& row : std::ranges::find(option_groups(), "chat", &OptionGroup::kind)->options) {
      if (std::ranges::count(kForBuilds, row.name) == 0) flags.push_back(flags_.flags_of(row).at(0));
    }
    return flags;
  }

  int run(const Plugins& plugins) override {
    if (input_ && !sample_file_.empty())
      throw std::invalid_argument("INPUT and --save-sample exclude each other");
    if (!input_ && !options_.field.empty()) throw std::invalid_argument("--field needs INPUT");
    if (output_ == "-") output_.clear();
    if (!output_.empty() && output_.lexically_normal() == sample_file_.lexically_normal())
      throw std::invalid_argument("the output would replace the sample");
    for (const std::filesystem::path& file : {output_, sample_file_}) {
      if (file.empty() || is_sink(file)) continue;
      check_not_in_dataset(file);
      check_writable(resolve_output(file).parent_path());
    }
    for (const std::string& read : {input_.value_or(""), options_.chat.chat_template}) {
      if (std::error_code absent; std::filesystem::equivalent(read, output_, absent))
        throw std::invalid_argument("the output would replace the input " + printable(read));
    }
    const Tokenizer tokenizer = *tokenizer_.load(plugins);
    flags_.finish(plugins);
    if (!input_) options_.media_reader = sample_header;
    options_.kind = "chat";
    options_.chat.replica = true;
    const chat::RowMaker maker(tokenizer, RowOptions(options_), options_.chat, ChatServices(options_));
    input_ ? encode_input(maker, plugins) : encode_sample(maker);

    const std::string text = snapshot_text(row_.ids, tokenizer.decode(row_.ids),
                                           has_labels_ ? chat::labels_of(row_) : std::vector<std::int32_t>(),
                                           options_.chat.loss_scale ? row_.weights : std::vector<float>());
    if (output_.empty()) {
      print(text + "\n");
      return 0;
    }
    write_snapshot_file(output_, text);
    say("wrote", printable(output_.string()) + ", " + count_of(row_.ids.size(), "token"));
    return 0;
  }

  void encode(const chat::RowMaker& maker, std::span<const Value> values) {
    chat::Notes notes;
    const std::string_view unwanted =
        maker.make(values, false, notes, [this](std::span<const chat::Row> rows) {
          if (row_.ids.empty()) row_ = rows.front();
        });
    if (!unwanted.empty()) throw BadRecord("no_row", "the record gives no row: " + std::string(unwanted));
  }

  void encode_input(const chat::RowMaker& maker, const Plugins& plugins) {
    InputList list;
    list.takes_train = true;
    list.add(*input_, output_);
    ReadOptions reading;
    reading.fields = with_fallbacks(maker.fields(), options_.field, options_.fallback_fields);
    reading.format = format_named(options_.input_format);
    reading.encoding = options_.encoding;
    reading.open_table = plugins.open_table;
    take_first_record(list.inputs.front(), reading,
                      [&](std::span<const Value> values) { encode(maker, values); });
  }

  void encode_sample(const chat::RowMaker& maker) {
    std::optional<chat::Medium> medium;
    for (const chat::Medium candidate : {chat::Medium::audio, chat::Medium::image}) {
      if (maker.media().takes(candidate)) medium = candidate;
    }
    say("sample", medium ? chat::kMediumNames[chat::index_of(*medium)] : "text");
    const Json record = sample_record(medium);
    if (!sample_file_.empty()) write_snapshot_file(sample_file_, record.dump() + "\n");
    std::vector<std::string> texts(maker.fields().size());
    std::vector<Value> values(texts.size());
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (const Json& member = record[maker.fields()[i].name]; !member.is_null())
        values[i] = {ValueKind::list, texts[i] = member.dump()};
    }
    try {
      encode(maker, values);
    } catch (const BadRecord& fault) {
      throw DataError("the sample", 0, fault.what(),
                      fault.remedy().empty() ? "" : std::string(fault.remedy()) + ".");
    }
  }

  std::optional<std::string> input_;
  std::filesystem::path output_;
  std::filesystem::path sample_file_;
  bool has_labels_ = false;
  TokenizerFlags tokenizer_;
  OptionFlags flags_;
  BuildOptions& options_ = flags_.options;
  chat::Row row_;
};

}  // namespace

std::unique_ptr<Command> snapshot_command() { return std::make_unique<SnapshotCommand>(); }

}  // namespace tokenmill::cli
