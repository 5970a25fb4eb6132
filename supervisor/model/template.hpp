#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/origin.hpp"
#include "model/text.hpp"

namespace gpusup {

using Substitutions = std::map<std::string, std::string>;

/// Text with placeholders such as `{device.index+1}`. Only braces around a name are special, so JSON and shell
/// text such as `${HOME}` pass unchanged; `{{name}}` stands for a literal `{name}`.
class Template {
 public:
  struct Part {
    std::string text;  ///< The name, for a placeholder.
    bool is_placeholder = false;
    std::int64_t offset = 0;
  };

  Template() = default;
  explicit Template(std::string_view text, Origin written_at = {}, bool is_secret = false);

  /// A placeholder that has no value gives an error.
  [[nodiscard]] Result<std::string> render(const Substitutions& values) const;

  [[nodiscard]] bool is_only(std::string_view name) const;
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

  Origin origin;
  bool secret = false;

 private:
  std::vector<Part> parts_;
};

using Templates = std::vector<Template>;

}  // namespace gpusup
