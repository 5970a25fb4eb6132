#include "report/rig.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusup::report {
namespace {

std::string format_bytes(std::int64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  if (bytes >= 1 << 30) return fmt::format("{:.1f} GiB", amount / (1 << 30));
  return bytes >= 1 << 20 ? fmt::format("{:.0f} MiB", amount / (1 << 20)) : fmt::format("{:.0f} KiB", amount / 1024);
}

void add_fact(Words& lines, std::string_view name, std::string_view value) {
  lines.push_back(fmt::format("  {:<12}{}", name, printable(value)));
}

std::string nearby(const Device& device, const Topology& topology) {
  const CpuSet near = topology.near(device.pci);
  const auto cores =
      std::ranges::count_if(topology.cores, [&](const Core& core) { return near.contains(core.threads.front()); });
  return fmt::format("{} (CPUs {}){}", counted(static_cast<std::size_t>(cores), "core"), format_cpus(near),
                     near == topology.cpus() ? ": all of them" : "");
}

// Runs of arguments from one line of one file, with that line.
void add_sources(Table& table, const std::vector<Argument>& arguments) {
  for (auto first = arguments.begin(); first != arguments.end();) {
    Words words;
    const std::string place = first->origin.brief();
    for (; first != arguments.end() && first->origin.brief() == place; ++first)
      words.push_back(shell_quote(first->shown()));
    table.add({{"  " + join(words)}, {place}});
  }
}

Words sources_of(const PlannedWorker& worker) {
  Table table({{"", false, 0, 60}, {""}});
  add_sources(table, worker.launch.command.before);
  for (const Setting& setting : worker.settings)
    table.add({{"  " + setting.text()}, {setting.origin.brief() + " (tune)"}});
  add_sources(table, worker.launch.command.after);
  Words lines = table.lines({.width = 120});
  lines.erase(lines.begin());
  for (auto& line : lines) line.insert(0, 12, ' ');
  return lines;
}

}  // namespace

std::string selector_for(const Device& device) {
  if (device.pci && device.label == device.pci->brief() && device.type == DeviceType::gpu) {
    return fmt::format("{{pci: \"{}\"}}", device.pci->full());
  }
  return fmt::format("{{id: \"{}\"{}}}", device.label,
                     device.type == DeviceType::gpu   ? ""
                     : device.type == DeviceType::cpu ? ", type: cpu"
                                                      : ", type: any");
}

std::string devices_text(const std::vector<Device>& devices, const Topology& topology, const Screen& screen) {
  Words lines;
  for (const Device& device : devices) {
    const Limits& limits = device.limits;
    if (!lines.empty()) lines.emplace_back();
    lines.push_back(screen.paint(fmt::format("{}  {}", device.label, device.name), Colour::bold));
    add_fact(lines, "selector", selector_for(device));
    add_fact(
        lines, "kind",
        fmt::format("{}, vendor {}{}", name_of(device.type), device.vendor, device.integrated ? ", integrated" : ""));
    if (device.uuid) add_fact(lines, "uuid", *device.uuid);
    add_fact(lines, "driver", fmt::format("{} {}, {}", device.platform, device.driver, shorten(device.opencl, 40)));
    if (!device.also_offered_by.empty()) add_fact(lines, "also in", join(device.also_offered_by, ", "));
    add_fact(lines, "work group",
             fmt::format("at most {} threads ({} per dimension)", limits.max_work_group,
                         fmt::join(limits.max_work_items, " x ")));
    add_fact(lines, "size",
             fmt::format("{}, {} of memory, {} of local memory",
                         counted(static_cast<std::size_t>(limits.compute_units), "compute unit"),
                         format_bytes(limits.memory), format_bytes(limits.local_memory)));
    add_fact(lines, "near", nearby(device, topology));
  }
  return text_of(lines);
}

std::string plan_text(const std::vector<PlannedWorker>& workers, const Screen& screen) {
  Words lines;
  for (const PlannedWorker& worker : workers) {
    const Launch& launch = worker.launch;
    lines.push_back(screen.paint(fmt::format("{}  {}", launch.name.id(), launch.name.device.name), Colour::bold));
    add_fact(lines, "CPUs", fmt::format("{}: {}", format_cpus(launch.cpus), launch.placement));
    add_fact(lines, "directory", launch.workdir);
    Words words;
    for (const Argument& argument : launch.command.with(worker.settings))
      words.push_back(shell_quote(argument.shown()));
    add_fact(lines, "command", join(words));
    append(lines, sources_of(worker));
    for (const auto& [name, value] : launch.env) {
      add_fact(lines, "env", fmt::format("{}={}  ({})", name, shell_quote(value.shown()), value.origin.brief()));
    }
    for (const auto& note : worker.notes) add_fact(lines, "left out", note);
    lines.emplace_back();
  }
  lines.push_back(counted(workers.size(), "worker") + " would run.");
  return text_of(lines);
}

std::string starter_config(const std::vector<Device>& devices) {
  std::string cards;
  for (const Device& device : devices)
    cards += fmt::format("#   {}  {}\n", selector_for(device), printable(device.name));
  const auto gpu = std::ranges::find(devices, DeviceType::gpu, &Device::type);
  const bool only_cpu = !devices.empty() && gpu == devices.end();
  return fmt::format(
      R"(# Check this file with `gpusup plan`, start it with `gpusup run`, and apply edits with `gpusup reload`.
#
# This rig's devices, each with the selector that picks it:
{cards}version: 1

jobs:
  # The built-in load. It shows that the cards work; replace it with your own program.
  burn:
    profile: burn
    devices: {{type: {type}}}    # or {{vendor: amd}}, {{name: "*RTX 40*"}}, or a selector from above
    instances: 1            # workers per device
    tune: --unroll 64       # settings that affect only speed; gpusup drops one that fails
    # per_device:           # a later rule wins, setting by setting
    #   - match: {selector}
    #     tune: --wg 128

  # Any other program:
  # search:
  #   command: [./search, --gpu, "{{device.index}}"]    # beside this file; run without a shell
  #   devices: {{vendor: nvidia}}
  #   tune: --block 256
  #   throughput: {{pattern: 'speed ([0-9.]+)', unit: MH/s}}
  #   stop: {{signal: INT, timeout: 30s}}               # time to write a checkpoint
)",
      fmt::arg("cards", devices.empty() ? "#   (none yet: install your card's OpenCL driver)\n" : cards),
      fmt::arg("type", only_cpu ? "cpu" : "gpu"),
      fmt::arg("selector",
               devices.empty() ? "{pci: \"0000:01:00.0\"}" : selector_for(only_cpu ? devices.front() : *gpu)));
}

}  // namespace gpusup::report
