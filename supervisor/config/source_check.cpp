#include "config/source_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/pattern.hpp"
#include "model/text.hpp"

namespace gpusup::config {
namespace {

constexpr auto none = std::string_view::npos;

bool starts_entry(std::string_view line) {
  static const Pattern entry = *Pattern::compile(R"(^\s*(- |[\w.-]+:(\s|$)))");
  return entry.matches(line);
}

bool looks_like_windows_path(std::string_view quoted) {
  static const Pattern path =
      *Pattern::compile(R"((?i)(^|[= ])([a-z]:|\.\.?)\\(?!\\)|^\\\\[\w.-]+\\\w|^[^\\]+\\\w.*\.(exe|bat|cmd)$)");
  return path.matches(quoted);
}

/// Walks the lines, knowing just enough YAML to tell quotes and brackets from text.
class Checker {
 public:
  Checker(std::shared_ptr<const SourceFile> file, Diagnostics& diagnostics)
      : file_(std::move(file)), lines_(file_->lines), diagnostics_(diagnostics) {}

  void run() {
    for (; row_ < lines_.size() && brackets_.size() <= deepest_nesting; ++row_) {
      const auto first = line().find_first_not_of(" \t");
      if (first == none || line()[first] == '#' || (block_indent_ && first > *block_indent_)) continue;
      block_indent_.reset();
      if (const auto tab = line().find('\t'); tab < first && brackets_.empty()) {
        diagnostics_.error(at(tab), "this line is indented with a tab",
                           "YAML allows only spaces; use two for each level.");
      }
      scan_line(first);
    }
    if (brackets_.size() > deepest_nesting) {
      diagnostics_.error(brackets_.back(), fmt::format("this is nested more than {} deep", deepest_nesting),
                         "Look for brackets that are never closed.");
    } else if (!brackets_.empty() && !saw_unclosed_quote_) {
      diagnostics_.error(brackets_.back(), "this bracket is never closed", "Add the missing ] or }.");
    }
  }

 private:
  [[nodiscard]] std::string_view line() const { return lines_[row_]; }
  [[nodiscard]] Origin at(std::size_t column) const {
    return {file_, static_cast<int>(row_) + 1, static_cast<int>(column) + 1};
  }

  void scan_line(std::size_t indent) {
    bool value_can_start = true;
    for (std::size_t i = indent; i < line().size() && brackets_.size() <= deepest_nesting; ++i) {
      const char c = line()[i];
      const bool space_follows = i + 1 == line().size() || line()[i + 1] == ' ' || line()[i + 1] == '\t';
      const bool in_brackets = !brackets_.empty();
      if (c == ' ' || c == '\t') continue;
      if (c == '#' && (line()[i - 1] == ' ' || line()[i - 1] == '\t')) return;
      if (value_can_start && (c == '"' || c == '\'')) {
        i = skip_quoted(i);
        value_can_start = in_brackets;
      } else if ((c == '[' || c == '{') && (value_can_start || in_brackets)) {
        brackets_.push_back(at(i));
        value_can_start = true;
      } else if (in_brackets && (c == ']' || c == '}')) {
        brackets_.pop_back();
      } else if (value_can_start && !in_brackets && (c == '|' || c == '>')) {
        block_indent_ = indent;
        return;
      } else if (value_can_start && (c == '&' || c == '!')) {
        i = std::min(line().find_first_of(" ,]}", i), line().size()) - 1;
      } else {
        value_can_start = (c == ',' && in_brackets) || (space_follows && (c == ':' || (c == '-' && value_can_start))) ||
                          (c == ':' && value_can_start);
      }
    }
  }

  // Returns the column of the closing quote, which may be on a later line.
  std::size_t skip_quoted(std::size_t opening) {
    const Origin origin = at(opening);
    const char quote = line()[opening];
    const std::size_t first_row = row_;
    for (std::size_t from = opening + 1;; from = 0) {
      if (const auto closing = closing_quote(quote, from); closing != none) {
        if (quote == '"') check_backslashes(line().substr(from, closing - from), origin);
        return closing;
      }
      if (row_ + 1 == lines_.size() || starts_entry(lines_[row_ + 1])) break;
      ++row_;
    }
    saw_unclosed_quote_ = true;
    if (quote == '"' && looks_like_windows_path(std::string_view(lines_[first_row]).substr(opening + 1))) {
      report_windows_path(origin);
    } else {
      diagnostics_.error(origin, "this quote is never closed", fmt::format("Add a {} at the end of the value.", quote));
    }
    brackets_.clear();
    return line().size();
  }

  [[nodiscard]] std::size_t closing_quote(char quote, std::size_t from) const {
    for (std::size_t i = from; i < line().size(); ++i) {
      if (quote == '"' ? line()[i] == '\\' : line().substr(i, 2) == "''") {
        ++i;
      } else if (line()[i] == quote) {
        return i;
      }
    }
    return none;
  }

  void check_backslashes(std::string_view quoted, const Origin& origin) {
    if (!contains(quoted, "\\")) return;
    if (looks_like_windows_path(quoted)) return report_windows_path(origin);
    for (auto i = quoted.find('\\'); i != none && i + 1 < quoted.size(); i = quoted.find('\\', i + 2)) {
      if (contains("\\\"/ ntrexuU", quoted.substr(i + 1, 1))) continue;
      return diagnostics_.error(origin,
                                fmt::format("`{}` does not stay as typed inside double quotes", quoted.substr(i, 2)),
                                "Use single quotes around patterns and paths.");
    }
  }

  void report_windows_path(const Origin& origin) {
    diagnostics_.error(origin, "the backslashes of this Windows path would be misread inside double quotes",
                       R"(Use single quotes: 'C:\folder\program.exe'.)");
  }

  std::shared_ptr<const SourceFile> file_;
  const Words& lines_;
  Diagnostics& diagnostics_;
  std::size_t row_ = 0;
  std::vector<Origin> brackets_;
  std::optional<std::size_t> block_indent_;
  bool saw_unclosed_quote_ = false;
};

}  // namespace

std::string tidy(std::string_view text) {
  static const Pattern layout = *Pattern::compile(R"(^(?:[ -]|\xC2\xA0)*+(?:[\w.-]++:(?: |\xC2\xA0)*+)?)");
  constexpr std::string_view no_break_space = "\u00A0";
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  Words lines = split(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"), '\n');
  for (std::string& line : lines) {
    if (line.starts_with("```")) line.clear();
    if (!contains(line, no_break_space)) continue;
    const auto match = layout.search(line);
    const std::size_t length = match ? match->front().size() : 0;
    line = replace_all(line.substr(0, length), no_break_space, " ") + line.substr(length);
    while (line.ends_with(no_break_space)) line.resize(line.size() - no_break_space.size());
  }
  return join(lines, "\n");
}

bool check_source(const std::shared_ptr<const SourceFile>& file, Diagnostics& diagnostics) {
  const auto before = diagnostics.errors_reported();
  if (file->text.size() > largest_file) {
    diagnostics.error({file}, "this file is larger than 1 MiB, the limit for a config",
                      "Check that it is the right file.");
  } else if (file->text.find('\0') != std::string::npos) {
    diagnostics.error({file}, "this file is not UTF-8 text; it may be UTF-16",
                      "Save it again with the encoding UTF-8.");
  } else {
    Checker(file, diagnostics).run();
  }
  return diagnostics.errors_reported() == before;
}

}  // namespace gpusup::config
