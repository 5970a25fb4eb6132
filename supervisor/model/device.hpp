#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/expression.hpp"
#include "model/text.hpp"

namespace gpusup {

struct PciAddress {
  std::optional<std::uint32_t> domain;  ///< Short addresses and AMD's OpenCL leave it out.
  std::uint32_t bus = 0, device = 0, function = 0;

  /// Reads "0000:03:00.0", "03:00.0", "3:0.0", "03:00" and nvidia-smi's "00000000:03:00.0".
  static std::optional<PciAddress> parse(std::string_view text);

  [[nodiscard]] std::string full() const;
  /// Without the domain when that is 0.
  [[nodiscard]] std::string brief() const;
  /// Equal, where an unknown domain equals any.
  [[nodiscard]] bool matches(const PciAddress& other) const;

  auto operator<=>(const PciAddress&) const = default;
};

/// Lower-case 8-4-4-4-12 form, from any case, with or without dashes and nvidia-smi's "GPU-".
std::optional<std::string> parse_uuid(std::string_view text);

/// "nvidia", "amd", "intel" or "apple" for their many spellings; otherwise the name in lower case.
std::string vendor_name(std::string_view reported);

enum class DeviceType { gpu, cpu, other };
std::string_view name_of(DeviceType type);

struct Limits {
  std::int64_t max_work_group = 0;
  std::array<std::int64_t, 3> max_work_items{};
  std::int64_t compute_units = 0;
  std::int64_t memory = 0, local_memory = 0, max_alloc = 0;  ///< Bytes.

  /// Under the names that constraints use, such as "device.max_work_group".
  [[nodiscard]] Numbers as_numbers() const;
  bool operator==(const Limits&) const = default;
};

/// What one OpenCL platform says about one device.
struct DeviceFacts {
  std::string name;
  std::string vendor;
  DeviceType type = DeviceType::gpu;
  bool integrated = false;
  std::optional<PciAddress> pci;
  std::optional<std::string> uuid;
  std::string driver;
  std::string opencl;
  Limits limits;

  bool operator==(const DeviceFacts&) const = default;
};

struct Platform {
  std::string name;
  std::string vendor;
  std::string suffix;   ///< The driver's short name for itself, such as "POCL".
  std::string library;  ///< The driver's file; empty if unknown.
  std::vector<DeviceFacts> devices;

  bool operator==(const Platform&) const = default;
};

/// The numbers by which a program can ask for a device, all from 0.
struct Indexes {
  int index = 0, gpu_index = 0, platform = 0, platform_index = 0, platform_gpu_index = 0, vendor_index = 0;
  std::optional<int> cuda;
};

/// An environment variable that hides all of a vendor's cards but one.
struct Mask {
  std::string variable;
  std::string value;
};

/// One card, however many platforms offer it.
struct Device : DeviceFacts {
  std::string id;     ///< Lasting, and fit for a folder name. Work and history are kept under it.
  std::string label;  ///< The middle of a worker id: the short address, or else platform and position.
  std::string platform;
  std::string library;
  Words also_offered_by;
  std::optional<Mask> mask;
  Indexes shared;    ///< As numbered when every device is visible.
  Indexes isolated;  ///< As numbered when only its own driver is loaded, and its mask is set.
  bool present = true;
  bool has_namesake = false;  ///< Another card has the same address but for the domain.

  /// "03:00.0 (NVIDIA H200)".
  [[nodiscard]] std::string title() const { return label + " (" + name + ")"; }
  /// An address without a domain means domain 0, or else the only card that it fits.
  [[nodiscard]] bool is_at(const PciAddress& address) const;
  /// Whether the text is this card's id, label, address or UUID.
  [[nodiscard]] bool answers_to(std::string_view text) const;
};

/// What is remembered of a card, so that it keeps its id when its address or UUID changes.
struct KnownCard {
  std::string id;
  std::string label;
  std::optional<PciAddress> pci;
  std::optional<std::string> uuid;

  bool operator==(const KnownCard&) const = default;
};

}  // namespace gpusup
