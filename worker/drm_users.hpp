#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "model/device.hpp"

namespace gpusup::worker {

/// The sessions of the processes that really use the card, by the kernel's DRM statistics in `proc`.
std::vector<std::int64_t> drm_users(const std::filesystem::path& proc, const PciAddress& card);

}  // namespace gpusup::worker
