#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpusup {

/// The unit in which a program prints its speed: a rate such as "MH/s", or a time per step such as "us/it".
class Unit {
 public:
  Unit() = default;
  explicit Unit(std::string_view declared);

  /// What rates are given in: the declared unit, or "it/s" for "us/it".
  [[nodiscard]] const std::string& of_rate() const { return of_rate_; }

  /// Converts a printed number. If `printed_unit` starts with this unit under another prefix ("kH/s" for "MH/s",
  /// "ms/it" for "us/it"), that prefix counts.
  [[nodiscard]] std::optional<double> rate(double number, std::string_view printed_unit) const;

  /// Whether the text starts with this unit, under any prefix.
  [[nodiscard]] bool starts(std::string_view text) const;

 private:
  std::string declared_;
  std::string of_rate_;
  std::optional<double> seconds_;  ///< Set for a time per step.
};

/// Four significant digits, under the handiest prefix: "66.31 TFLOP/s" for 66310 GFLOP/s.
std::string format_rate(double rate, std::string_view unit);

}  // namespace gpusup
