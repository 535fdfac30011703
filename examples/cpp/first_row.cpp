// Builds a dataset, then prints its first row as ids and as text.
#include <tokenmill/build.h>
#include <tokenmill/dataset.h>
#include <tokenmill/tokenizer.h>

#include <exception>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: first_row INPUT TOKENIZER OUTPUT\n";
    return 2;
  }
  try {
    const auto tokenizer = tokenmill::Tokenizer::load(argv[2]);
    tokenmill::BuildOptions options;
    options.output = argv[3];
    const tokenmill::Dataset dataset = tokenmill::build({argv[1]}, tokenizer, options).dataset;
    std::cout << dataset.size() << " rows\n";

    const auto ids = dataset.ids(0);
    for (const tokenmill::TokenId id : ids) std::cout << id << ' ';
    std::cout << '\n' << tokenizer.decode(ids, /*skip_special_tokens=*/true) << '\n';
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
