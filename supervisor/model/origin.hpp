#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "model/text.hpp"

namespace gpusup {

struct SourceFile {
  SourceFile(std::string file_name, std::string contents)
      : name(std::move(file_name)), text(std::move(contents)), lines(split(text, '\n')) {}

  std::string name;
  std::string text;
  Words lines;
};

/// Where a value was written. Line and column count from 1; a line of 0 means the file as a whole.
struct Origin {
  std::shared_ptr<const SourceFile> file;
  int line = 0;
  int column = 0;

  /// "rig.yaml:12", or "gpusup" for what no file says.
  [[nodiscard]] std::string brief() const { return file ? file->name + ":" + std::to_string(line) : "gpusup"; }
  /// Empty if there is no such line.
  [[nodiscard]] std::string_view source_line() const;
};

struct Diagnostic {
  enum class Severity { error, warning };

  Origin origin;
  Error problem;
  Severity severity = Severity::error;
};

/// Collects everything that is wrong, so that the user sees it at once. Repeats are dropped.
class Diagnostics {
 public:
  static constexpr std::size_t limit = 100;

  void add(Diagnostic diagnostic);
  void error(const Origin& origin, std::string message, std::string remedy = {});
  void warn(const Origin& origin, std::string message, std::string remedy = {});

  [[nodiscard]] bool has_errors() const { return errors_reported_ > 0; }
  /// Counts repeats too, so it tells whether a given step found fault.
  [[nodiscard]] std::size_t errors_reported() const { return errors_reported_; }
  [[nodiscard]] const std::vector<Diagnostic>& all() const { return all_; }

 private:
  std::vector<Diagnostic> all_;
  std::size_t errors_reported_ = 0;
};

}  // namespace gpusup
