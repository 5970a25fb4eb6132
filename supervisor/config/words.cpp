#include "config/words.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace gpusup::config {
namespace {

constexpr std::array<std::string_view, 7> odd_spaces{"\u00A0", "\u2007", "\u2009", "\u202F",
                                                     "\u200B", "\u3000", "\uFEFF"};
constexpr std::array<std::string_view, 7> odd_dashes{"\u2010", "\u2011", "\u2012", "\u2013",
                                                     "\u2014", "\u2212", "\u00AD"};
constexpr std::array<std::string_view, 5> odd_quotes{"\u2018", "\u2019", "\u201C", "\u201D", "\u201E"};

std::size_t space_at(std::string_view text) {
  for (const auto space : odd_spaces) {
    if (text.starts_with(space)) return space.size();
  }
  return contains(" \t\n", text.substr(0, 1)) ? 1 : 0;
}

// Where the value's text starts in its line, if it stands there as typed.
std::optional<int> first_column(const Word& pasted) {
  if (!pasted.origin.file || contains(pasted.text, "\n")) return std::nullopt;
  const std::string_view line = pasted.origin.source_line();
  const auto from = static_cast<std::size_t>(pasted.origin.column - 1);
  const auto at = line.substr(0, from + pasted.text.size() + 16).find(pasted.text, from);
  return at == std::string_view::npos ? std::nullopt : std::optional(static_cast<int>(at) + 1);
}

}  // namespace

bool is_flag(std::string_view word) { return word.size() > 1 && word[0] == '-' && !parse_number(word); }

Result<std::vector<Word>> split_words(const Word& pasted) {
  const auto start = first_column(pasted);
  const std::string_view text = pasted.text;
  std::vector<Word> words;
  bool in_word = false;
  for (std::size_t i = 0; i < text.size();) {
    if (const auto space = space_at(text.substr(i))) {
      in_word = false;
      i += space;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      words.push_back({"", pasted.origin, pasted.secret});
      if (start) words.back().origin.column = *start + static_cast<int>(i);
    }
    if (text[i] == '"' || text[i] == '\'') {
      const auto closing = text.find(text[i], i + 1);
      if (closing == std::string_view::npos) {
        return Error{fmt::format("the {} in this text is never closed", text[i]),
                     "Close it, or write the words as a list: [one, two]."};
      }
      words.back().text += text.substr(i + 1, closing - i - 1);
      i = closing + 1;
    } else {
      words.back().text += text[i++];
    }
  }
  return words;
}

std::optional<Error> typography_in(std::string_view word) {
  const auto flag = is_flag(word) ? word.substr(0, word.find('=')) : "";
  for (const auto dash : odd_dashes) {
    if (word.starts_with(dash) || contains(flag, dash)) {
      return Error{fmt::format("`{}` has a typographic dash, as forums and word processors make them", word),
                   "Type it again with plain hyphens: a long dash may have been - or --."};
    }
  }
  for (const auto quote : odd_quotes) {
    if (word.starts_with(quote)) {
      return Error{fmt::format("`{}` starts with a typographic quote", word), "Type it again with plain \" or '."};
    }
  }
  for (const auto space : odd_spaces) {
    if (word.starts_with(space) || word.ends_with(space) || contains(flag, space)) {
      return Error{fmt::format("`{}` holds a no-break space or another invisible character", word),
                   "Type it again with ordinary spaces."};
    }
  }
  return std::nullopt;
}

}  // namespace gpusup::config
