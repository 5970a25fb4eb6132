#include "daemon/config_source.hpp"

#include "os/service.hpp"
#include "os/system.hpp"

namespace gpusup::daemon {
namespace {

namespace fs = std::filesystem;
using Text = Result<std::optional<std::string>>;

std::optional<LoadedConfig> load(const config::Request& request,
                                 const std::function<Text(const fs::path&, std::size_t)>& read,
                                 Diagnostics& diagnostics) {
  store::ConfigFiles files;
  const auto read_and_keep = [&](const fs::path& file, std::size_t limit) {
    Text text = read(file, limit);
    if (text && *text) files[fs::absolute(file).lexically_normal().string()] = **text;
    return text;
  };
  std::error_code ignored;
  auto config =
      config::load(request,
                   {read_and_keep, os::find_program, os::host_name(), os::own_folder(), fs::current_path(ignored),
                    os::home_folder(), os::config_folder_of(os::ServiceKind::user)},
                   diagnostics);
  return config ? std::optional(LoadedConfig{std::move(*config), std::move(files)}) : std::nullopt;
}

}  // namespace

std::optional<LoadedConfig> load_config(const config::Request& request, ConfigUse use, Diagnostics& diagnostics) {
  const auto read = [use](const fs::path& file, std::size_t limit) -> Text {
    if (auto refusal =
            use == ConfigUse::shown ? std::nullopt : os::check_trusted(file, use == ConfigUse::run_unattended))
      return std::move(*refusal);
    return os::read_file(file, limit);
  };
  return load(request, read, diagnostics);
}

std::optional<LoadedConfig> load_accepted_config(const fs::path& file, const fs::path& state_folder) {
  if (os::check_trusted(store::accepted_config_file(state_folder), true)) return std::nullopt;
  const store::ConfigFiles files = store::read_accepted_config(state_folder);
  const auto read = [&](const fs::path& wanted, std::size_t /*limit*/) -> Text {
    const auto found = files.find(wanted.lexically_normal().string());
    return found == files.end() ? std::nullopt : std::optional(found->second);
  };
  Diagnostics ignored;
  return load({file}, read, ignored);
}

LoadedConfig idle_config(const fs::path& file) { return {{.rig = os::host_name(), .path = file.string()}}; }

}  // namespace gpusup::daemon
