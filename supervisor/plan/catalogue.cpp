#include "plan/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "plan/identity.hpp"

namespace gpusup::plan {
namespace {

/// One platform's offer of one device.
struct Offer {
  Device device;
  const Platform* platform;
  int position;
  bool chosen = false;
};

std::string slug(std::string_view text) {
  std::string result;
  for (const char c : lower(text)) {
    if (is_name_character(c))
      result += c;
    else if (!result.empty() && !result.ends_with('-'))
      result += '-';
  }
  return result.ends_with('-') ? result.substr(0, result.size() - 1) : result;
}

std::string short_name(const Platform& platform, const std::vector<Platform>& all) {
  const bool unique = !platform.suffix.empty() && std::ranges::count(all, platform.suffix, &Platform::suffix) == 1;
  return slug(unique ? platform.suffix : platform.name);
}

std::vector<Offer> list_offers(const std::vector<Platform>& platforms, const Topology& topology) {
  std::vector<Offer> offers;
  for (const Platform& platform : platforms) {
    int position = 0;
    for (const DeviceFacts& facts : platform.devices) {
      Device device{facts};
      device.platform = platform.name;
      device.library = platform.library;
      const auto* located = device.pci ? topology.find(*device.pci) : nullptr;
      if (located != nullptr) device.pci = located->address;
      device.label = device.pci ? device.pci->brief() : fmt::format("{}-{}", short_name(platform, platforms), position);
      offers.push_back({std::move(device), &platform, position++});
    }
  }
  return offers;
}

void discard_false_uuids(std::vector<Offer>& offers) {
  std::set<std::string> repeated{"00000000-0000-0000-0000-000000000000"};
  for (const Offer& a : offers) {
    for (const Offer& b : offers) {
      if (&a == &b || !a.device.uuid || a.device.uuid != b.device.uuid) continue;
      const bool apart = a.device.pci && b.device.pci && !a.device.pci->matches(*b.device.pci);
      if (apart || a.platform == b.platform) repeated.insert(*a.device.uuid);
    }
  }
  for (Offer& offer : offers) {
    if (offer.device.uuid && repeated.contains(*offer.device.uuid)) offer.device.uuid.reset();
  }
}

// Lower is better. The loader's order plays no part, since loaders disagree on it.
auto preference(const Offer& offer) {
  return std::tuple(!offer.device.pci && !offer.device.uuid, offer.platform->vendor != offer.device.vendor,
                    offer.platform->name == "Clover", offer.platform->name, offer.platform->library, offer.position);
}

enum class Likeness { different, same, cannot_tell };

Likeness compare(const Offer& a, const Offer& b) {
  const Device &x = a.device, &y = b.device;
  // Partitions of one card share its address, but one platform never offers the same device twice.
  if (a.platform == b.platform) return Likeness::different;
  if (x.pci && y.pci) return x.pci->matches(*y.pci) ? Likeness::same : Likeness::different;
  if (x.uuid && y.uuid) return x.uuid == y.uuid ? Likeness::same : Likeness::different;
  return x.vendor == y.vendor && x.type == y.type ? Likeness::cannot_tell : Likeness::different;
}

void choose_offers(std::vector<Offer>& offers, Words& notes) {
  std::vector<Offer*> order;
  for (Offer& offer : offers) order.push_back(&offer);
  std::ranges::stable_sort(order, {}, [](const Offer* offer) { return preference(*offer); });
  for (Offer* offer : order) {
    const auto chosen_and = [&](Likeness likeness) {
      return std::ranges::find_if(offers, [&](const Offer& o) { return o.chosen && compare(o, *offer) == likeness; });
    };
    if (const auto twin = chosen_and(Likeness::same); twin != offers.end()) {
      twin->device.also_offered_by.push_back(offer->platform->name);
    } else if (const auto rival = chosen_and(Likeness::cannot_tell); rival != offers.end()) {
      const auto note = fmt::format(
          "The platforms \"{}\" and \"{}\" both offer {} devices, and without addresses gpusup "
          "cannot tell whether they are the same. It uses only the first.",
          rival->platform->name, offer->platform->name, offer->device.vendor);
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    } else {
      offer->chosen = true;
    }
  }
}

bool are_namesakes(const Device& a, const Device& b) {
  return a.pci && b.pci && !a.pci->matches(*b.pci) && b.pci->matches({{}, a.pci->bus, a.pci->device, a.pci->function});
}

std::optional<Mask> mask_for(const Offer& offer) {
  const Device& device = offer.device;
  if (!device.uuid || offer.platform->vendor != device.vendor) return std::nullopt;
  if (device.vendor == "nvidia") {
    const auto at_same_address = [&](const DeviceFacts& other) { return other.pci && other.pci == device.pci; };
    const bool partition =
        contains(device.name, " MIG ") || std::ranges::count_if(offer.platform->devices, at_same_address) > 1;
    return Mask{"CUDA_VISIBLE_DEVICES", (partition ? "MIG-" : "GPU-") + *device.uuid};
  }
  // ROCm's UUID is the 16 hex digits of the card's unique id, as text.
  const std::string digits = replace_all(*device.uuid, "-", "");
  std::string text;
  for (std::size_t i = 0; i < digits.size(); i += 2)
    text += static_cast<char>(parse_integer(digits.substr(i, 2), 16).value_or(0));
  // The mask is for Linux, which is also where a driver's file is known.
  return device.vendor == "amd" && is_hex(text) && !device.library.empty()
             ? std::optional(Mask{"ROCR_VISIBLE_DEVICES", "GPU-" + text})
             : std::nullopt;
}

// Numbers the offer as a program would that sees only the visible ones.
template <typename Visible>
Indexes number(const Offer& own, const std::vector<Offer>& offers, int platform, Visible visible) {
  Indexes indexes{.platform = platform};
  for (const Offer& other : offers) {
    if (&other == &own) break;
    if (!visible(other)) continue;
    const bool same_platform = other.platform == own.platform, same_type = other.device.type == own.device.type;
    ++indexes.index;
    indexes.gpu_index += same_type ? 1 : 0;
    indexes.platform_index += same_platform ? 1 : 0;
    indexes.platform_gpu_index += same_platform && same_type ? 1 : 0;
    indexes.vendor_index +=
        same_type && other.device.vendor == own.device.vendor && (other.chosen || same_platform) ? 1 : 0;
  }
  return indexes;
}

void number_offer(Offer& own, const std::vector<Offer>& offers, const std::vector<Platform>& platforms,
                  bool cuda_is_masked) {
  Device& device = own.device;
  const auto loaded = [&](const Platform& platform) {
    return device.library.empty() || platform.library == device.library;
  };
  const auto masked = [&](const Offer& other) {
    return device.mask && other.platform->vendor == device.vendor && other.device.vendor == device.vendor &&
           other.device.type == DeviceType::gpu;
  };
  device.shared =
      number(own, offers, static_cast<int>(own.platform - platforms.data()), [](const Offer&) { return true; });
  device.isolated = number(own, offers, static_cast<int>(std::count_if(platforms.data(), own.platform, loaded)),
                           [&](const Offer& other) { return loaded(*other.platform) && !masked(other); });
  if (device.vendor != "nvidia" || device.type != DeviceType::gpu) return;
  const auto earlier_on_bus = [&](const Offer& other) {
    return other.chosen && other.device.vendor == "nvidia" &&
           std::tie(other.device.pci, other.position) < std::tie(device.pci, own.position);
  };
  device.shared.cuda =
      cuda_is_masked ? device.shared.vendor_index : static_cast<int>(std::ranges::count_if(offers, earlier_on_bus));
  device.isolated.cuda = device.mask ? 0 : device.shared.cuda;
}

}  // namespace

bool listed_before(const Device& a, const Device& b) {
  const auto rank = [](const Device& device) {
    return std::tuple(!device.pci, device.pci ? device.pci->full() : device.platform);
  };
  return rank(a) < rank(b);
}

Catalogue catalogue(const std::vector<Platform>& platforms, const Topology& topology, std::vector<KnownCard> known,
                    bool cuda_is_masked) {
  Catalogue result{.known = std::move(known)};
  std::vector<Offer> offers = list_offers(platforms, topology);
  discard_false_uuids(offers);
  choose_offers(offers, result.notes);
  std::map<std::string, int> label_uses;
  for (Offer& offer : offers) {
    if (!offer.chosen) continue;
    offer.device.mask = mask_for(offer);
    offer.device.has_namesake =
        std::ranges::any_of(offers, [&](const Offer& other) { return are_namesakes(offer.device, other.device); });
    number_offer(offer, offers, platforms, cuda_is_masked);
    if (const int earlier = label_uses[offer.device.label]++) offer.device.label += fmt::format("-{}", earlier);
    result.devices.push_back(offer.device);
  }
  std::ranges::stable_sort(result.devices, listed_before);
  identify(result.devices, result.known);
  return result;
}

}  // namespace gpusup::plan
