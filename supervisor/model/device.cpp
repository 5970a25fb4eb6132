#include "model/device.hpp"

#include <fmt/format.h>

namespace gpusup {
namespace {

std::optional<std::uint32_t> hex_field(std::string_view text, std::int64_t largest) {
  const auto value = is_hex(text) ? parse_integer(text, 16) : std::nullopt;
  return value && *value <= largest ? std::optional(static_cast<std::uint32_t>(*value)) : std::nullopt;
}

}  // namespace

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
  const Words fields = split(trim(text), ':');
  if (fields.size() != 2 && fields.size() != 3) return std::nullopt;
  const Words slot = split(fields.back(), '.');
  const auto domain = fields.size() == 3 ? hex_field(fields[0], 0xFFFFFFFF) : std::nullopt;
  const auto bus = hex_field(fields[fields.size() - 2], 0xFF);
  const auto device = hex_field(slot[0], 0x1F);
  const auto function = hex_field(slot.size() == 2 ? slot[1] : "0", 7);
  if (slot.size() > 2 || (fields.size() == 3 && !domain) || !bus || !device || !function) return std::nullopt;
  return PciAddress{domain, *bus, *device, *function};
}

std::string PciAddress::full() const {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain.value_or(0), bus, device, function);
}

std::string PciAddress::brief() const { return domain.value_or(0) == 0 ? full().substr(5) : full(); }

bool PciAddress::matches(const PciAddress& other) const {
  return bus == other.bus && device == other.device && function == other.function &&
         (!domain || !other.domain || domain == other.domain);
}

std::optional<std::string> parse_uuid(std::string_view text) {
  std::string digits = replace_all(lower(trim(text)), "-", "");
  if (digits.starts_with("gpu") || digits.starts_with("mig")) digits.erase(0, 3);
  if (digits.size() != 32 || !is_hex(digits)) return std::nullopt;
  return join({digits.substr(0, 8), digits.substr(8, 4), digits.substr(12, 4), digits.substr(16, 4), digits.substr(20)},
              "-");
}

std::string vendor_name(std::string_view reported) {
  std::string name = lower(trim(reported));
  if (contains(name, "advanced micro") || name == "ati" || name.starts_with("ati ")) return "amd";
  for (const char* known : {"nvidia", "amd", "intel", "apple"}) {
    if (contains(name, known)) return known;
  }
  return name;
}

std::string_view name_of(DeviceType type) {
  return type == DeviceType::gpu ? "gpu" : type == DeviceType::cpu ? "cpu" : "other";
}

Numbers Limits::as_numbers() const {
  return {{"device.max_work_group", max_work_group},      {"device.max_work_items_x", max_work_items[0]},
          {"device.max_work_items_y", max_work_items[1]}, {"device.max_work_items_z", max_work_items[2]},
          {"device.compute_units", compute_units},        {"device.memory", memory},
          {"device.local_memory", local_memory},          {"device.max_alloc", max_alloc}};
}

bool Device::is_at(const PciAddress& address) const {
  return pci && (pci->full() == address.full() || (!address.domain && !has_namesake && pci->matches(address)));
}

bool Device::answers_to(std::string_view text) const {
  const auto address = PciAddress::parse(text);
  const bool is_partition = pci && label != pci->brief();
  return lower(text) == label || lower(text) == id || (address && is_at(*address) && !is_partition) ||
         (uuid && uuid == parse_uuid(text));
}

}  // namespace gpusup
