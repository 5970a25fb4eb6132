#pragma once

#include <vector>

#include "config/reader.hpp"
#include "model/job.hpp"

namespace gpusup::config {

/// Builds a job from its layers: the profile, the job itself, and `rigs` entries. Maps merge, `tune` layers,
/// `per_device` appends, and anything else replaces. The nodes must outlive the reader.
class JobReader {
 public:
  JobReader(std::string name, Origin origin);

  void apply(const Value& layer, bool is_profile);

  /// Reads the tune settings, which had to wait for the last word on the knobs, and checks the whole.
  [[nodiscard]] Job finish(Diagnostics& diagnostics) const;

 private:
  struct TuneLayer {
    Value value;
    bool from_profile;
    std::optional<std::size_t> rule;  ///< Its place in `per_device`.
  };

  void read_rule(const Value& value, bool is_profile);

  Job job_;
  std::vector<TuneLayer> tune_;
  bool has_command_key_ = false;
};

}  // namespace gpusup::config
