#include "model/template.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusup {
namespace {

constexpr std::int64_t largest_offset = 1'000'000;

struct Placeholder {
  Template::Part part;
  std::size_t length;
};

std::optional<Placeholder> placeholder_at(std::string_view text) {
  constexpr std::size_t longest = 100;

  if (!text.starts_with('{')) return std::nullopt;
  const auto close = text.substr(0, longest).find('}');
  if (close == std::string_view::npos) return std::nullopt;
  const auto inside = text.substr(1, close - 1);
  const auto plus = inside.find('+');
  const auto name = trim(inside.substr(0, plus));
  const auto offset = plus == std::string_view::npos ? 0 : parse_integer(trim(inside.substr(plus + 1)));
  const auto in_name = [](char c) { return is_name_character(c) || c == '.' || c == '-'; };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, in_name) || contains(name, "..")) {
    return std::nullopt;
  }
  if (!offset || *offset < 0 || *offset > largest_offset) return std::nullopt;
  return Placeholder{{std::string(name), true, *offset}, close + 1};
}

}  // namespace

Template::Template(std::string_view text, Origin written_at, bool is_secret)
    : origin(std::move(written_at)), secret(is_secret) {
  const auto literal = [&](std::string_view part) {
    if (parts_.empty() || parts_.back().is_placeholder) parts_.emplace_back();
    parts_.back().text += part;
  };
  while (!text.empty()) {
    const auto inner = placeholder_at(text.substr(1));
    std::size_t used = 1;
    if (inner && text[0] == '{' && text.substr(1 + inner->length).starts_with('}')) {
      literal(text.substr(1, inner->length));
      used = inner->length + 2;
    } else if (inner && text[0] == '$') {
      used = inner->length + 1;
      literal(text.substr(0, used));
    } else if (const auto found = placeholder_at(text)) {
      parts_.push_back(found->part);
      used = found->length;
    } else {
      literal(text.substr(0, 1));
    }
    text.remove_prefix(used);
  }
}

Result<std::string> Template::render(const Substitutions& values) const {
  std::string result;
  for (const Part& part : parts_) {
    if (!part.is_placeholder) {
      result += part.text;
      continue;
    }
    const auto found = values.find(part.text);
    if (found == values.end()) return Error{fmt::format("`{{{}}}` has no value", part.text)};
    const auto number = part.offset == 0 ? std::nullopt : parse_integer(found->second);
    result += number && *number <= largest_offset ? std::to_string(*number + part.offset) : found->second;
  }
  return result;
}

bool Template::is_only(std::string_view name) const {
  return parts_.size() == 1 && parts_[0].is_placeholder && parts_[0].text == name;
}

}  // namespace gpusup
