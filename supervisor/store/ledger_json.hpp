#pragma once

#include <optional>
#include <string>

#include "model/memory.hpp"

namespace gpusup::store {

/// The stored form of a ledger; a change to it needs a new history version.
std::string encode_ledger(const Ledger& ledger);
std::optional<Ledger> decode_ledger(const std::string& text);

}  // namespace gpusup::store
