#include "report/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gpusup::report {
namespace {

constexpr std::size_t gap = 2;

std::size_t total_width(const std::vector<std::size_t>& widths) {
  std::size_t total = 0;
  for (const std::size_t width : widths) total += width > 0 ? width + gap : 0;
  return total - std::min(total, gap);
}

}  // namespace

std::string Screen::paint(std::string_view text, Colour with) const {
  static constexpr std::array codes{0, 1, 2, 32, 33, 31};
  if (!colour || with == Colour::none) return printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(with)), printable(text));
}

Words Screen::wrap(std::string_view text, std::size_t indent) const {
  const std::size_t room = std::max(width, indent + 10);
  Words lines{""};
  for (const auto& word : split(printable(text), ' ')) {
    const bool line_has_words = !trim(lines.back()).empty();
    if (line_has_words && text_width(lines.back()) + 1 + text_width(word) > room) {
      lines.emplace_back(indent, ' ');
    } else if (line_has_words || word.empty()) {
      lines.back() += ' ';
    }
    lines.back() += word;
    while (text_width(lines.back()) > room) {
      const std::size_t fitting = shorten(lines.back(), room).size() - std::string_view("…").size();
      std::string rest = std::string(indent, ' ') + lines.back().substr(fitting);
      lines.back().resize(fitting);
      lines.push_back(std::move(rest));
    }
  }
  return lines;
}

std::vector<std::size_t> Table::widths(std::size_t room) const {
  std::vector<std::size_t> natural(columns_.size()), fitted(columns_.size());
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    for (const auto& row : rows_) natural[c] = std::max(natural[c], text_width(printable(row[c].text)));
    if (natural[c] > 0 || columns_[c].expendable == 0) natural[c] = std::max(natural[c], columns_[c].title.size());
    fitted[c] = columns_[c].shrinks_to > 0 ? std::min(natural[c], columns_[c].shrinks_to) : natural[c];
  }
  for (int rank = std::ranges::max(columns_, {}, &Column::expendable).expendable;
       rank > 0 && total_width(fitted) > room; --rank) {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      if (columns_[c].expendable == rank) fitted[c] = 0;
    }
  }
  while (total_width(fitted) > room && std::ranges::max(fitted) > 1) --*std::ranges::max_element(fitted);
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (fitted[c] > 0) fitted[c] = std::min(natural[c], fitted[c] + room - std::min(room, total_width(fitted)));
  }
  return fitted;
}

Words Table::lines(const Screen& screen) const {
  const auto fitted = widths(screen.width);
  const auto line_of = [&](const std::vector<Cell>& row) {
    std::string line;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      if (fitted[c] == 0) continue;
      const std::string text = shorten(printable(row[c].text), fitted[c]), padding(fitted[c] - text_width(text), ' ');
      const std::string painted = screen.paint(text, row[c].colour);
      line.append(columns_[c].align_right ? padding + painted : painted + padding).append(gap, ' ');
    }
    return line.substr(0, line.find_last_not_of(' ') + 1);
  };
  std::vector<Cell> heading;
  for (const Column& column : columns_) heading.push_back({column.title, Colour::bold});
  Words all{line_of(heading)};
  for (const auto& row : rows_) all.push_back(line_of(row));
  return all;
}

std::string text_of(const Words& lines) { return lines.empty() ? "" : join(lines, "\n") + "\n"; }

void append(Words& lines, const Words& more) { lines.insert(lines.end(), more.begin(), more.end()); }

}  // namespace gpusup::report
