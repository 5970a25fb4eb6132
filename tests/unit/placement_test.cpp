#include "plan/placement.hpp"

#include <gmock/gmock.h>

#include <random>

#include "os/topology.hpp"
#include "support/pure_rig.hpp"
#include "support/reference_data.hpp"

namespace gpusup::testing {
namespace {

using plan::Demand;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;
using Score = std::array<int, 5>;

std::vector<CpuSet> placed(const std::vector<Demand>& demands, const Topology& topology, const CpuSet& reserved = {}) {
  std::vector<CpuSet> all;
  for (const auto& placement : plan::place(demands, topology, reserved)) all.push_back(placement.cpus);
  return all;
}

std::vector<Demand> anywhere(std::size_t workers, const Topology& topology, const CpuRequest& request = {}) {
  return {workers, Demand{request, topology.cpus()}};
}

std::vector<std::size_t> cores_of(const std::vector<CpuSet>& masks, const Topology& topology) {
  std::vector<std::size_t> cores;
  for (const CpuSet& mask : masks) {
    const auto core = std::ranges::find_if(topology.cores, [&](const Core& c) {
      return !mask.empty() && std::ranges::count(c.threads, *mask.begin()) > 0;
    });
    cores.push_back(static_cast<std::size_t>(core - topology.cores.begin()));
  }
  return cores;
}

// The rules as written, for a rig with cores enough. Lower is better.
Score score(const std::vector<std::size_t>& cores, const std::vector<Demand>& demands, const Topology& topology) {
  Score total{};
  for (std::size_t i = 0; i < cores.size(); ++i) {
    const Core& core = topology.cores.at(cores[i]);
    total[1] += demands[i].near.contains(core.threads[0]) ? 0 : 1;
    total[2] -= core.speed;
    total[4] += cores[i] == 0 ? 1 : 0;
    for (std::size_t j = 0; j < i; ++j) {
      total[0] += cores[j] == cores[i] ? 1 : 0;
      total[3] += topology.cores[cores[j]].l2 == core.l2 ? 1 : 0;
    }
  }
  return total;
}

Score best_by_brute_force(std::vector<std::size_t>& cores, const std::vector<Demand>& demands,
                          const Topology& topology) {
  if (cores.size() == demands.size()) return score(cores, demands, topology);
  Score best{1000};
  for (std::size_t core = 0; core < topology.cores.size(); ++core) {
    if (std::ranges::count(cores, core) > 0) continue;
    cores.push_back(core);
    best = std::min(best, best_by_brute_force(cores, demands, topology));
    cores.pop_back();
  }
  return best;
}

// What must hold for any number of workers on any machine.
void expect_sound(const std::vector<Demand>& demands, const Topology& topology) {
  const auto masks = placed(demands, topology);
  const auto cores = cores_of(masks, topology);
  std::vector<std::size_t> users(topology.cores.size());
  for (const std::size_t core : cores) ++users.at(core);
  EXPECT_EQ(users.size() - static_cast<std::size_t>(std::ranges::count(users, 0)),
            std::min(demands.size(), users.size()));
  const bool threads_suffice = demands.size() <= topology.cpus().size();
  if (threads_suffice) {
    EXPECT_EQ(std::set(masks.begin(), masks.end()).size(), masks.size());
  }
  for (std::size_t i = 0; i < masks.size(); ++i) {
    const auto& threads = topology.cores[cores[i]].threads;
    EXPECT_EQ(masks[i].size(), threads_suffice ? 1 : threads.size());
    EXPECT_TRUE(users[cores[i]] > 1 || masks[i].contains(threads[0]));
    EXPECT_LE(users[cores[i]], std::max(threads.size(), threads_suffice ? 0 : std::ranges::min(users) + 1));
    for (std::size_t free = 0; free < users.size(); ++free) {
      EXPECT_FALSE(users[free] == 0 && !demands[i].near.contains(threads[0]) &&
                   demands[i].near.contains(topology.cores[free].threads[0]));
    }
  }
}

Topology random_machine(std::mt19937& random, std::size_t cores) {
  std::vector<int> numbers(cores * 4);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, random);
  Topology topology;
  const std::size_t cores_per_cache = 1 + random() % 3;
  for (std::size_t core = 0; core < cores; ++core) {
    const auto first = numbers.begin() + static_cast<std::ptrdiff_t>(core * 4);
    topology.cores.push_back({{first, first + 1 + static_cast<int>(random() % 3)},
                              static_cast<int>(random() % 2),
                              static_cast<int>(core / cores_per_cache)});
  }
  return topology;
}

std::vector<Demand> random_demands(std::mt19937& random, std::size_t workers, const Topology& topology) {
  std::vector<Demand> demands(workers);
  for (Demand& demand : demands) {
    const std::size_t first = random() % topology.cores.size(),
                      last = first + random() % (topology.cores.size() - first);
    for (std::size_t core = first; core <= last; ++core)
      demand.near.insert(topology.cores[core].threads.begin(), topology.cores[core].threads.end());
  }
  return demands;
}

TEST(Placement, IsAsGoodAsBruteForceOnSeededMachines) {
  std::mt19937 random(7);
  for (int round = 0; round < 400; ++round) {
    const Topology topology = random_machine(random, 2 + random() % 5);
    const auto demands = random_demands(random, 1 + random() % topology.cores.size(), topology);
    std::vector<std::size_t> chosen;
    ASSERT_EQ(score(cores_of(placed(demands, topology), topology), demands, topology),
              best_by_brute_force(chosen, demands, topology))
        << round;
  }
}

TEST(Placement, IsSoundAndStableOnCrowdedSeededMachines) {
  std::mt19937 random(8);
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    const Topology topology = random_machine(random, 1 + random() % 12);
    auto demands = random_demands(random, 1 + random() % 40, topology);
    expect_sound(demands, topology);
    const auto masks = placed(demands, topology);
    for (std::size_t i = 0; i < demands.size(); ++i) demands[i].previous = masks[i];
    ASSERT_EQ(placed(demands, topology), masks);
  }
}

TEST(Placement, UsesCoresThenSiblingsThenWholeCores) {
  const Topology topology = plain_topology(2, 2);
  EXPECT_THAT(placed(anywhere(1, topology), topology), ElementsAre(CpuSet{1}));
  EXPECT_THAT(placed(anywhere(3, topology), topology), UnorderedElementsAre(CpuSet{0}, CpuSet{1}, CpuSet{3}));
  const auto crowded = placed(anywhere(6, topology), topology);
  EXPECT_EQ(std::ranges::count(crowded, CpuSet{0, 2}), 3);
  EXPECT_EQ(std::ranges::count(crowded, CpuSet{1, 3}), 3);
}

TEST(Placement, AReloadMovesNobodyWhoCanStay) {
  const Topology topology = plain_topology(4);
  auto demands = anywhere(3, topology);
  demands[1].previous = {0};
  demands[2].previous = {1};
  EXPECT_THAT(placed(demands, topology), ElementsAre(::testing::AnyOf(CpuSet{2}, CpuSet{3}), CpuSet{0}, CpuSet{1}));
}

TEST(Placement, HonoursRequests) {
  const Topology topology = plain_topology(40, 2);
  EXPECT_THAT(placed(anywhere(1, topology, {.whole_core = true, .cores = 2}), topology),
              ElementsAre(CpuSet{1, 2, 41, 42}));
  EXPECT_THAT(placed(anywhere(1, topology, {.pin = false}), topology, *parse_cpus("2-79")), ElementsAre(CpuSet{0, 1}));
  EXPECT_THAT(placed(anywhere(1, topology), topology, *parse_cpus("1-38,41-78")), ElementsAre(CpuSet{39}));
  auto demands = anywhere(2, topology);
  demands[0].request.cpus = parse_cpus("41-78");
  EXPECT_THAT(placed(demands, topology), ElementsAre(*parse_cpus("41-78"), CpuSet{39}));
}

TEST(Placement, WorkersThatWantSeveralCoresGetThemAll) {
  std::mt19937 random(9);
  for (int round = 0; round < 300; ++round) {
    const Topology topology = random_machine(random, 2 + random() % 6);
    auto demands = random_demands(random, 1 + random() % 5, topology);
    for (Demand& demand : demands) demand.request.cores = 1 + static_cast<int>(random() % topology.cores.size());
    const auto masks = placed(demands, topology);
    for (std::size_t i = 0; i < demands.size(); ++i) {
      const auto used = std::ranges::count_if(topology.cores, [&](const Core& c) {
        return std::ranges::find_first_of(c.threads, masks[i]) != c.threads.end();
      });
      ASSERT_EQ(used, demands[i].request.cores) << round;
    }
  }
}

class RealMachines : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!exists(folder)) GTEST_SKIP() << "no reference data in " << folder;
  }
  [[nodiscard]] Topology load(const std::string& name) const { return *os::load_topology(folder / (name + ".xml")); }

  std::filesystem::path folder = reference_data("topologies");
};

TEST_F(RealMachines, AreReadAsDescribedAndPlacedSoundly) {
  const std::map<std::string, std::pair<std::size_t, std::size_t>> sizes{
      {"xeon-2s-interleaved-3gpu", {12, 24}},  {"epyc-8numa-4gpu", {48, 96}},
      {"epyc-2s-8gpu-order", {48, 96}},        {"dgx2-16gpu-4cores", {4, 4}},
      {"power8-smt8-4xP100-v1", {20, 160}},    {"raptorlake-hybrid", {14, 20}},
      {"bulldozer-4s-modules", {64, 64}},      {"xeon-offline-cpus", {6, 7}},
      {"opteron-cpuset-restricted", {10, 10}}, {"qemu-2s2c2t-2display", {4, 8}},
      {"synthetic-mining-2c4t-6gpu", {2, 4}}};
  for (const auto& [name, size] : sizes) {
    SCOPED_TRACE(name);
    const Topology topology = load(name);
    EXPECT_EQ(std::pair(topology.cores.size(), topology.cpus().size()), size);
    for (const std::size_t workers : {std::size_t{3}, size.first, size.first + 1, size.second, 2 * size.second + 1}) {
      auto demands = anywhere(workers, topology);
      for (std::size_t i = 0; i < workers && !topology.pci_devices.empty(); ++i) {
        demands[i].near = topology.near(topology.pci_devices[i % topology.pci_devices.size()].address);
      }
      expect_sound(demands, topology);
    }
  }
}

TEST_F(RealMachines, KindsCachesAndLocalityCount) {
  const Topology hybrid = load("raptorlake-hybrid"), modules = load("bulldozer-4s-modules"),
                 power = load("power8-smt8-4xP100-v1");
  EXPECT_THAT(placed(anywhere(6, hybrid), hybrid),
              UnorderedElementsAre(CpuSet{0}, CpuSet{2}, CpuSet{4}, CpuSet{6}, CpuSet{8}, CpuSet{10}));
  const auto demands = anywhere(32, modules);
  EXPECT_EQ(score(cores_of(placed(demands, modules), modules), demands, modules), Score{});
  EXPECT_EQ(power.find(*PciAddress::parse("01:00.0")), nullptr);
  EXPECT_NE(power.near(PciAddress::parse("0002:01:00.0")), power.near(PciAddress::parse("0006:01:00.0")));
  EXPECT_EQ(format_cpus(load("qemu-2s2c2t-2display").near(PciAddress::parse("81:00.0"))), "4-7");
}

}  // namespace
}  // namespace gpusup::testing
