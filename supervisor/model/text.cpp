#include "model/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace gpusup {
namespace {

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

// Swapping two neighbours counts as one edit, because that is how people mistype.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    std::swap(older, previous);
    std::swap(previous, current);
  }
  return previous[b.size()];
}

// The length of the printable character at the front, or 0.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if (!continues_character(c)) return 0;
    code = code << 6U | (static_cast<unsigned char>(c) & 0x3FU);
  }
  const std::uint32_t smallest = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0xA0;
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool reorders_text = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < smallest || code > 0x10FFFF || surrogate || reorders_text ? 0 : length;
}

template <typename Number, typename... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

Words split(std::string_view text, char separator) {
  Words parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.emplace_back(text.substr(0, end));
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const Words& words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::optional<std::int64_t> parse_integer(std::string_view text, int base) {
  return parse_whole<std::int64_t>(text, base);
}

std::optional<double> parse_number(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

bool glob_matches(std::string_view glob, std::string_view text) {
  std::size_t g = 0, t = 0, resume = 0;
  std::optional<std::size_t> star;
  while (t < text.size()) {
    if (g < glob.size() && glob[g] == '*') {
      star = g++;
      resume = t;
    } else if (g < glob.size() && (glob[g] == '?' || lower_letter(glob[g]) == lower_letter(text[t]))) {
      ++g;
      ++t;
    } else if (star) {
      g = *star + 1;
      t = ++resume;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == std::string_view::npos;
}

std::optional<std::string> closest(std::string_view typed, const Words& candidates) {
  constexpr std::size_t longest_name = 64;
  const std::string wanted = lower(typed.substr(0, longest_name));
  std::optional<std::string> best;
  std::size_t best_distance = std::clamp<std::size_t>(wanted.size() / 3, 1, 3) + 1;
  for (const auto& candidate : candidates) {
    const auto distance = edit_distance(wanted, lower(candidate.substr(0, longest_name)));
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view typed, const Words& candidates) {
  if (const auto near = closest(typed, candidates)) return fmt::format("Did you mean `{}`?", *near);
  return candidates.empty() ? "" : fmt::format("Use one of: {}.", shorten(join(candidates, ", "), 400));
}

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto length = printable_length(text);
    result.append(length > 0 ? text.substr(0, length) : text[0] == '\t' || text[0] == '\n' ? " " : "?");
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::size_t text_width(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

std::string shorten(std::string_view text, std::size_t width) {
  if (text_width(text) <= width) return std::string(text);
  if (width == 0) return {};
  std::size_t end = 0;
  for (std::size_t kept = 1; kept < width; ++kept) {
    for (++end; continues_character(text[end]);) ++end;
  }
  return std::string(text.substr(0, end)) + "…";
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](char c) { return is_name_character(c) || contains("-+=/.,:@%", {&c, 1}); };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::uint32_t fingerprint(std::string_view text) {
  return std::accumulate(text.begin(), text.end(), 2166136261U,
                         [](std::uint32_t hash, char c) { return (hash ^ static_cast<unsigned char>(c)) * 16777619U; });
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace gpusup
