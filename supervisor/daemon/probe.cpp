#include "daemon/probe.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace gpusup::daemon {
namespace {

using nlohmann::json;

// Probes that a hung driver will not let die must not pile up.
constexpr int most_alive = 2, most_patience = 4;

DeviceFacts read_device(const json& device) {
  const std::string type = device.at("type");
  return {.name = device.at("name"),
          .vendor = device.at("vendor"),
          .type = type == "gpu"   ? DeviceType::gpu
                  : type == "cpu" ? DeviceType::cpu
                                  : DeviceType::other,
          .integrated = device.at("integrated"),
          .pci = PciAddress::parse(device.value("pci", "")),
          .uuid = parse_uuid(device.value("uuid", "")),
          .driver = device.at("driver"),
          .opencl = device.at("opencl"),
          .limits = {device.at("max_work_group"), device.at("max_work_items"), device.at("compute_units"),
                     device.at("memory"), device.at("local_memory"), device.at("max_alloc")}};
}

// The answer is one line among whatever the drivers print.
std::optional<std::vector<Platform>> read_platforms(const std::string& output) try {
  const auto start = output.rfind("\n{\"platforms\":");
  if (start == std::string::npos) return std::nullopt;
  const json answer = json::parse(output.substr(start, output.find('\n', start + 1) - start));
  std::vector<Platform> platforms;
  for (const json& platform : answer.at("platforms")) {
    platforms.push_back({platform.at("name"), platform.at("vendor"), platform.at("suffix"), platform.at("library")});
    for (const json& device : platform.at("devices")) platforms.back().devices.push_back(read_device(device));
  }
  return platforms;
} catch (const json::exception&) {
  return std::nullopt;
}

}  // namespace

os::Command worker_command(const Words& arguments) {
  // Workers get the same order, and NVIDIA's OpenCL may follow it.
  const auto path = os::own_folder() / "gpusup-worker";
  const auto program = os::find_program(path);
  os::Command command{.argv = {program ? *program : path.string()}, .env = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return command;
}

void Prober::probe(Duration timeout, Handler handler) {
  if (alive_ >= most_alive) {
    return refusal_.after(0ms, [handler = std::move(handler)] {
      handler(Error{"earlier device probes are stuck in a driver; only a reboot is likely to help"});
    });
  }
  ++alive_;
  timeout *= patience_;
  const auto finished = [this, timeout, handler = std::move(handler)](const ErrandResult& result) {
    patience_ = result.timed_out ? std::min(2 * patience_, most_patience) : patience_;
    // Some drivers crash or hang only as they unload, and by then the answer is complete.
    if (auto platforms = read_platforms(result.output)) return handler(std::move(*platforms));
    handler(Error{fmt::format("the device probe {} ({})",
                              result.timed_out ? "timed out, so a driver may be hung" : "failed",
                              result.failure(timeout).value_or("it gave no answer"))});
  };
  run_errand(machine_, worker_command({"probe"}), timeout, finished, [this] { --alive_; });
}

}  // namespace gpusup::daemon
