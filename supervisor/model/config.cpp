#include "model/config.hpp"

#include <filesystem>

namespace gpusup {

std::string Config::resolve(const std::string& written) const {
  if (is_network_path(written)) return written;
  const bool from_home = written.starts_with("~/");
  const std::filesystem::path base = from_home ? home_dir : values.at("config_dir");
  const auto full = (base / written.substr(from_home ? 2 : 0)).lexically_normal();
  return (full.has_filename() ? full : full.parent_path()).string();
}

}  // namespace gpusup
