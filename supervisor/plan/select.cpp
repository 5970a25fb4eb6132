#include "plan/select.hpp"

#include <algorithm>

namespace gpusup::plan {
namespace {

template <typename Item, typename Test>
bool allows(const std::vector<Item>& items, Test test) {
  return items.empty() || std::ranges::any_of(items, test);
}

bool takes_integrated(const Selector& selector, const Device& device, const std::vector<Device>& all) {
  if (!selector.pci.empty() || !selector.uuid.empty() || !selector.id.empty() || !selector.name.empty()) return true;
  // `vendor: amd` on a rig of Radeons does not mean the graphics in its processor.
  return std::ranges::none_of(all, [&](const Device& other) {
    return other.type == DeviceType::gpu && !other.integrated &&
           (selector.vendor.empty() || other.vendor == device.vendor);
  });
}

}  // namespace

bool matches(const Selector& selector, const Device& device) {
  return allows(selector.pci, [&](const PciAddress& pci) { return device.is_at(pci); }) &&
         allows(selector.uuid, [&](const std::string& uuid) { return device.uuid == uuid; }) &&
         allows(selector.id, [&](const std::string& id) { return device.answers_to(id); }) &&
         allows(selector.name, [&](const std::string& glob) { return glob_matches(glob, device.name); }) &&
         allows(selector.vendor, [&](const std::string& vendor) { return device.vendor == vendor; }) &&
         allows(selector.type, [&](const std::string& type) { return type == "any" || type == name_of(device.type); });
}

bool takes(const Job& job, const Device& device, const std::vector<Device>& all) {
  if (!matches(job.devices, device)) return false;
  if (device.type == DeviceType::gpu) return !device.integrated || takes_integrated(job.devices, device, all);
  return !job.devices.type.empty() ||
         (job.cpu_if_no_gpu && std::ranges::count(all, DeviceType::gpu, &Device::type) == 0);
}

CardSettings settings_for(const Job& job, const Device& device) {
  CardSettings card{.instances = job.instances,
                    .args = job.args,
                    .env = job.env,
                    .workdir = job.workdir,
                    .cpu = job.cpu,
                    .tune = job.tune};
  Templates own_args;
  for (const DeviceRule& rule : job.per_device) {
    if (!matches(rule.match, device)) continue;
    card.enabled = rule.enabled.value_or(card.enabled);
    card.instances = rule.instances.value_or(card.instances);
    if (rule.args) own_args.insert(own_args.end(), rule.args->begin(), rule.args->end());
    if (rule.workdir) card.workdir = rule.workdir;
    if (rule.cpus) card.cpu = {.cpus = rule.cpus, .origin = rule.match.origin};
    for (const auto& [name, value] : rule.env) card.env.insert_or_assign(name, value);
    card.tune.insert(card.tune.end(), rule.tune.begin(), rule.tune.end());
  }
  card.args.insert(card.args.end(), own_args.begin(), own_args.end());
  std::ranges::stable_partition(card.tune, &Setting::from_profile);
  return card;
}

}  // namespace gpusup::plan
