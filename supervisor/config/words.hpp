#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/origin.hpp"
#include "model/text.hpp"

namespace gpusup::config {

/// One word of a command line, and where it was written.
struct Word {
  std::string text;
  Origin origin;
  bool secret = false;
};

/// Whether the word starts a setting: it begins with `-` and is not a number.
bool is_flag(std::string_view word);

/// Splits pasted text at spaces of any kind. Quotes group words; a backslash is an ordinary character.
Result<std::vector<Word>> split_words(const Word& pasted);

/// Names the typographic dash, quote or space that a forum or word processor put into a word, if there is one.
std::optional<Error> typography_in(std::string_view word);

}  // namespace gpusup::config
