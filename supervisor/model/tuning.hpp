#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/expression.hpp"
#include "model/origin.hpp"
#include "model/pattern.hpp"

namespace gpusup {

/// One value that a knob takes.
struct KnobField {
  std::string name;  ///< As constraints call it: "wg", or "fetch.x" for one of several.
  bool is_text = false;
  Words values;
  std::optional<std::int64_t> min, max;
  std::int64_t step = 1;
  std::optional<Pattern> pattern;
  std::optional<std::string> program_default;
};

/// A setting that a program offers.
struct Knob {
  std::string name;
  std::string flag;
  std::string key;                ///< For one key within a flag: `-use KEY=1`.
  std::string id;                 ///< For a flag that is used once per kernel: the 1 of `-tune 1 64 4 1`.
  std::vector<KnobField> fields;  ///< None for a switch.
  std::string about;
  std::optional<Pattern> blame;  ///< Error output that points at this knob without naming it.
  Origin origin;
};

struct Constraint {
  Expression expression;
  Origin origin;

  [[nodiscard]] bool depends_on_device() const;
};

/// What a job knows about its program's settings.
struct TuneRules {
  std::vector<Knob> knobs;
  std::vector<Constraint> constraints;
  Words reserved;                 ///< Flags that choose the device, the work or the result.
  bool allow_undeclared = false;  ///< Whether settings that no knob describes may pass beside declared ones.
};

/// The unit of layering and of falling back: one flag with its values, or one key within a flag.
struct Setting {
  std::string key;       ///< What a stronger layer must share to override this.
  Words words;           ///< As typed. Empty when the setting only takes a weaker layer's away.
  bool in_list = false;  ///< One of several `KEY=VALUE` that are joined with commas after their flag.
  std::string knob;
  Numbers numbers;
  bool from_profile = false;
  Origin origin;

  [[nodiscard]] std::string text() const { return join(words); }
  bool operator==(const Setting& other) const { return key == other.key && words == other.words; }
};

using Settings = std::vector<Setting>;

/// The settings that are left when each overrides earlier ones with its key.
Settings flatten(const Settings& layers);

/// The command-line words for flattened settings.
Words words_of(const Settings& settings);

bool has(const Settings& settings, const Setting& setting);
Settings without(Settings settings, const Settings& unwanted);
bool same_settings(const Settings& a, const Settings& b);

/// "`--wg 64 --tile 2`", or "no tune settings".
std::string quoted(const Settings& settings);

/// The last of the settings that gives a value to the constraint, or null.
const Setting* last_named_in(const Constraint& constraint, const Settings& settings);

/// Says that the setting breaks the constraint, and with which values.
Diagnostic broken(const Constraint& constraint, const Setting& setting, const Numbers& values);

}  // namespace gpusup
