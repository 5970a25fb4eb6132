#include "store/accepted_config.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

namespace gpusup::store {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int version = 1;

}  // namespace

fs::path accepted_config_file(const fs::path& state_folder) { return state_folder / "accepted-config.json"; }

void write_accepted_config(const fs::path& state_folder, const ConfigFiles& files) {
  if (read_accepted_config(state_folder) == files) return;
  const fs::path draft = state_folder / "accepted-config.new";
  std::error_code error;
  std::ofstream stream(draft, std::ios::binary);
  fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write, error);
  stream << json{{"version", version}, {"files", files}}.dump(1, ' ', false, json::error_handler_t::replace);
  stream.close();
  if (stream && !error) fs::rename(draft, accepted_config_file(state_folder), error);
}

ConfigFiles read_accepted_config(const fs::path& state_folder) try {
  const json stored = json::parse(std::ifstream(accepted_config_file(state_folder), std::ios::binary));
  return stored.at("version") == version ? stored.at("files").get<ConfigFiles>() : ConfigFiles{};
} catch (const json::exception&) {
  return {};
}

}  // namespace gpusup::store
