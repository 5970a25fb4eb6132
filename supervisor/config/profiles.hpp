#pragma once

#include <map>

#include "config/load.hpp"
#include "config/reader.hpp"

namespace gpusup::config {

/// Reports a `version` that this gpusup cannot read.
void check_version(const Value& value);

/// Null if the file is absent or has errors; only errors are reported.
NodePtr read_yaml_file(const std::filesystem::path& file, const Host& host, Diagnostics& diagnostics);

/// Finds profiles by name: in the config itself, in `profiles/` beside it, in the user's own folder, or built in.
class Profiles {
 public:
  Profiles(const Host& host, std::filesystem::path config_dir, std::optional<Value> defined_inline)
      : host_(host), config_dir_(std::move(config_dir)), inline_(std::move(defined_inline)) {}

  /// The profile lives as long as this object.
  std::optional<Value> find(const Value& name);

 private:
  NodePtr read(const std::string& name, Diagnostics& diagnostics) const;

  const Host& host_;
  std::filesystem::path config_dir_;
  std::optional<Value> inline_;
  std::map<std::string, NodePtr> read_;
};

}  // namespace gpusup::config
