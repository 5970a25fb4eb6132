// Drives the core through days of random faults, and checks its promises at every launch.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "support/core_rig.hpp"

namespace gpusup::testing {
namespace {

namespace event = core::event;
using Verb = event::Commanded::Verb;

enum class Fault { none, crash, hang, no_resources, wrong_result, zero, absurd, slow, lost, hot, unkillable, count };

constexpr Duration turn = 2min, faults_last = 24h, calm = 8h;

struct SimulatedCard {
  Fault fault = Fault::none;
  Time until;
  int faults = 0, pardons = 0, bad_launches = 0, fallbacks_in_a_row = 0;
};

class Simulation {
 public:
  explicit Simulation(unsigned seed)
      : random_(seed),
        instances_(1 + seed % 2),
        has_trial_(seed % 3 == 0),
        named_(seed % 5 == 0),
        rig_(config(), seed % 4 < 2 ? std::vector{card(1), card(2)} : std::vector{card(1, "amd"), card(2, "amd")}) {}

  void run() {
    for (const Time end = rig_.now + faults_last; rig_.now < end; advance()) {
      if (chance(0.02)) inject(random_() % 2);
      if (chance(0.01)) meddle();
    }
    rig_.command(Verb::start);
    for (const Time end = rig_.now + calm; rig_.now < end;) advance();
    expect_everything_back();
    rig_.send(event::Shutdown{});
    const int launches = rig_.launches;
    rig_.command(Verb::restart);
    rig_.pass(2h);
    EXPECT_TRUE(rig_.exited && rig_.processes.empty());
    EXPECT_EQ(rig_.launches, launches) << "a worker started after shutdown";
  }

 private:
  // The first card's tune is good. The second's has a setting that never works.
  [[nodiscard]] std::string config() const {
    return "probe: {every: 30m}\n" +
           job_with(fmt::format(
               "args: [work, '{{device.index}}']\ninstances: {}\nthroughput: {{pattern: 'speed (.+)', unit: H/s}}\n"
               "errors: [{{pattern: mismatch, kind: wrong_result}}]\ntune: -good 1\nper_device: [{{match: {{pci: "
               "'02:00.0'}}, tune: -bad 1}}]\n{}",
               instances_, has_trial_ ? "trial: {args: [bench], timeout: 10m}" : ""));
  }

  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }

  void inject(std::size_t index) {
    SimulatedCard& card = cards_.at(index);
    if (card.fault != Fault::none) return;
    card.fault = static_cast<Fault>(1 + random_() % (static_cast<unsigned>(Fault::count) - 1));
    card.until = rig_.now + turn * (1 + random_() % 40);
    ++card.faults;
    if (card.fault == Fault::lost) rig_.set_present(index, false);
  }

  void meddle() {
    const std::size_t index = random_() % 2;
    const auto verb = static_cast<Verb>(random_() % 4);
    if (chance(0.3)) return rig_.reload(config());
    cards_.at(index).pardons += verb == Verb::restart || verb == Verb::forget ? 1 : 0;
    cards_.at(index).fallbacks_in_a_row = 0;
    rig_.command(verb, fmt::format("0{}:00.0", index + 1));
  }

  void advance() {
    rig_.obeys_signal = rig_.obeys_kill = std::ranges::count(cards_, Fault::unkillable, &SimulatedCard::fault) == 0;
    for (std::size_t index = 0; index < cards_.size(); ++index) {
      SimulatedCard& card = cards_.at(index);
      if (card.fault != Fault::none && rig_.now >= card.until && std::exchange(card.fault, Fault::none) == Fault::lost)
        rig_.set_present(index, true);
      rig_.send(event::Sensed{rig_.state.cards[index].device.id,
                              {.temperature = card.fault == Fault::hot ? 99 : 60, .temperature_limit = 90}});
      for (std::size_t instance = 0; instance < instances_; ++instance) {
        for (const bool trial : {false, true}) behave(card, index * instances_ + instance, trial);
      }
    }
    rig_.pass(turn);
    check_notes();
  }

  void behave(SimulatedCard& card, std::size_t worker, bool trial) {
    const CoreRig::Process* process = rig_.live(worker, trial);
    if (process == nullptr) return;
    const bool is_bad = contains(process->tune(), "-bad");
    if (!trial && seen_.insert(process->spawn.run).second) check_launch(card, *process, is_bad);
    ASSERT_LE(process->signals, 1);
    const auto fail = [&](const char* line) {
      const core::RunId run = process->spawn.run;
      rig_.print(line, worker, trial);
      if (rig_.processes.contains(run)) rig_.exit(static_cast<int>(random_() % 2), worker, trial);
    };
    if (card.fault == Fault::unkillable) return;
    if (process->signals > 0) return rig_.exit(0, worker, trial);
    if (is_bad) return fail(named_ ? "unknown option -bad" : "CL_INVALID_WORK_GROUP_SIZE");
    switch (card.fault) {
      case Fault::crash:
        return rig_.exit(139, worker, trial);
      case Fault::no_resources:
        return fail("CL_OUT_OF_RESOURCES");
      case Fault::wrong_result:
        return fail("mismatch");
      case Fault::lost:
        return fail("CL_DEVICE_NOT_AVAILABLE");
      case Fault::hang:
        return;
      default:
        break;
    }
    if (trial) return rig_.exit(0, worker, true);
    if (card.fault == Fault::none) card.fallbacks_in_a_row = 0;
    rig_.print(card.fault == Fault::zero     ? "speed 0"
               : card.fault == Fault::absurd ? "speed 9e9"
               : card.fault == Fault::slow   ? "speed 2"
                                             : "speed 100",
               worker);
  }

  void check_launch(SimulatedCard& card, const CoreRig::Process& process, bool is_bad) {
    const Launch& launch = *process.spawn.launch;
    const auto twins = std::ranges::count_if(rig_.processes, [&](const auto& other) {
      return !other.second.spawn.is_trial && other.second.spawn.launch->workdir == launch.workdir;
    });
    ASSERT_EQ(twins, 1) << "two live runs in one slot";
    const auto arguments = process.spawn.arguments();
    ASSERT_EQ(arguments.at(0).text + " " + arguments.at(1).text, "/rig/prog work") << "the command was changed";
    ASSERT_TRUE(launch.name.device.present);
    // Beyond its first launch, it may come back when the user asks, or when a fault of the card hid its guilt.
    if (is_bad && process.signals == 0 && card.fault == Fault::none) ++card.bad_launches;
    ASSERT_LE(card.bad_launches, static_cast<int>(instances_) * (1 + card.pardons + card.faults))
        << "a bad setting is being repeated";
  }

  void check_notes() {
    for (const Note& note : std::exchange(rig_.notes, {})) {
      if (note.kind != "fallback") continue;
      SimulatedCard& card = cards_.at(note.subject->device.pci->bus - 1);
      if (card.fault == Fault::none) ++card.fallbacks_in_a_row;
      ASSERT_LE(card.fallbacks_in_a_row, 4) << "falling back does not end";
    }
  }

  void expect_everything_back() {
    // A setting that was once proven and then rejected may have to wait up to a day for its next try.
    for (const Time end = rig_.now + 25h; rig_.now < end && rig_.tune(0) != "-good 1";) advance();
    advance();
    for (std::size_t worker = 0; worker < 2 * instances_; ++worker) {
      EXPECT_EQ(rig_.status(worker).rate, 100)
          << "worker " << worker << ": " << rig_.status(worker).reason.value_or("");
      EXPECT_FALSE(contains(rig_.tune(worker), "-bad"));
    }
    const Ledger& ledger = rig_.state.tunes.at(rig_.state.workers.front().ledger_key).ledger;
    const bool ever_proven = std::ranges::any_of(ledger.proven, [](const Settings& set) { return !set.empty(); });
    // One that failed before it was ever proven, and whose fallback then worked, cannot be told from a bad one.
    if (ever_proven || ledger.dropped.empty()) {
      EXPECT_EQ(rig_.tune(0), "-good 1") << "a good tune did not come back";
    }
  }

  std::mt19937 random_;
  std::size_t instances_;
  bool has_trial_, named_;
  CoreRig rig_;
  std::array<SimulatedCard, 2> cards_;
  std::set<core::RunId> seen_;
};

class RigDays : public ::testing::TestWithParam<unsigned> {};

TEST_P(RigDays, KeepEveryPromise) {
  const char* chosen = std::getenv("GPUSUP_SIMULATED_DAYS");
  const auto days = static_cast<unsigned>(chosen != nullptr ? std::stoi(chosen) : 1000);
  for (unsigned seed = GetParam() * days / 4; seed < (GetParam() + 1) * days / 4 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation(seed).run();
  }
}

INSTANTIATE_TEST_SUITE_P(Simulation, RigDays, ::testing::Range(0U, 4U));

}  // namespace
}  // namespace gpusup::testing
