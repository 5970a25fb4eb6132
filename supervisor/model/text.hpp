#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusup {

using Words = std::vector<std::string>;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// MinGW's std::filesystem takes such a path for a local one, so it must be kept from being normalised.
constexpr bool is_network_path(std::string_view path) { return path.starts_with("\\\\"); }

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
Words split(std::string_view text, char separator);
std::string join(const Words& words, std::string_view separator = " ");
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The whole text as a number, or nothing. A leading zero does not mean octal.
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);
std::optional<double> parse_number(std::string_view text);

/// Matches with `*` and `?`, ignoring letter case.
bool glob_matches(std::string_view glob, std::string_view text);

/// The candidate that `typed` is most likely a slip for, if any is near.
std::optional<std::string> closest(std::string_view typed, const Words& candidates);

/// "Did you mean `x`?" when a candidate is near; otherwise the list of candidates.
std::string suggest(std::string_view typed, const Words& candidates);

/// Valid UTF-8 with no control characters: safe for a terminal, a log line or JSON.
std::string printable(std::string_view text);

/// Lengths in characters, for laying out printable text.
std::size_t text_width(std::string_view text);
std::string shorten(std::string_view text, std::size_t width);

/// As typed into a POSIX shell.
std::string shell_quote(std::string_view word);

/// A checksum that is the same in every build, for names on disk.
std::uint32_t fingerprint(std::string_view text);

/// "1 worker", "2 workers".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace gpusup
