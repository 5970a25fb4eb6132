#include "plan/identity.hpp"

#include <algorithm>
#include <set>

namespace gpusup::plan {
namespace {

std::string new_id(const Device& device, const std::vector<KnownCard>& known) {
  const std::string base = device.uuid  ? *device.uuid
                           : device.pci ? "pci-" + replace_all(device.label, ":", "-")
                                        : device.label;
  std::string id = base;
  for (int n = 2; std::ranges::count(known, id, &KnownCard::id) > 0; ++n) id = base + "-" + std::to_string(n);
  return id;
}

}  // namespace

void identify(std::vector<Device>& devices, std::vector<KnownCard>& known) {
  std::set<std::string> taken;
  const auto claim = [&](auto is_same) {
    for (Device& device : devices) {
      // The card that was seen last comes last, and is the likelier one where several have sat at an address.
      const auto card = std::find_if(known.rbegin(), known.rend(), [&](const KnownCard& candidate) {
        return device.id.empty() && !taken.contains(candidate.id) && is_same(device, candidate);
      });
      if (card != known.rend()) taken.insert(device.id = card->id);
    }
  };
  claim([](const Device& device, const KnownCard& card) { return device.uuid && device.uuid == card.uuid; });
  claim([](const Device& device, const KnownCard& card) {
    return device.label == card.label && !(device.uuid && card.uuid);
  });

  for (Device& device : devices) {
    if (device.id.empty()) device.id = new_id(device, known);
    KnownCard card{device.id, device.label, device.pci, device.uuid};
    if (const auto old = std::ranges::find(known, device.id, &KnownCard::id); old != known.end()) {
      if (!card.uuid) card.uuid = old->uuid;
      known.erase(old);
    }
    known.push_back(std::move(card));
  }
}

}  // namespace gpusup::plan
