#pragma once

#include "core/state.hpp"

namespace gpusup::core {

/// Follows the device list, and says what came and went. True if a card did, or if its driver changed.
bool update_cards(Turn& turn, const std::vector<Device>& devices);

/// Takes in a reading: stops or resumes for heat, and sees which workers are on the card.
void sense(Turn& turn, const event::Sensed& sensed);

/// Lets a hot card whose sensor has gone silent work again, after time enough to cool.
void check_silent_sensors(Turn& turn);

bool is_fresh(const Card& card, const Config& config, Time now);

}  // namespace gpusup::core
