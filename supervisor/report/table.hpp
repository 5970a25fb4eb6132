#pragma once

#include <string>
#include <vector>

#include "model/text.hpp"

namespace gpusup::report {

enum class Colour { none, bold, dim, green, yellow, red };

/// What the output may use.
struct Screen {
  std::size_t width = 100, height = 24;
  bool colour = false;

  /// The text made printable, in the colour if the screen has any.
  [[nodiscard]] std::string paint(std::string_view text, Colour with) const;
  /// Lines of printable text that fit the width, all but the first indented.
  [[nodiscard]] Words wrap(std::string_view text, std::size_t indent = 2) const;
};

/// Columns that are as wide as their contents, and give way when the screen is narrow.
class Table {
 public:
  struct Column {
    std::string title;
    bool align_right = false;
    int expendable = 0;          ///< Columns with the highest number are left out first; 0 never is.
    std::size_t shrinks_to = 0;  ///< If not 0, the text is cut as far as this before any column is left out.
  };
  struct Cell {
    std::string text;
    Colour colour = Colour::none;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  /// The heading and the rows. An expendable column with nothing in it is left out.
  [[nodiscard]] Words lines(const Screen& screen) const;

 private:
  [[nodiscard]] std::vector<std::size_t> widths(std::size_t room) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

/// Each line followed by a newline.
std::string text_of(const Words& lines);
void append(Words& lines, const Words& more);

}  // namespace gpusup::report
