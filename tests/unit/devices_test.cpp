#include <gmock/gmock.h>

#include "plan/catalogue.hpp"
#include "support/pure_rig.hpp"

namespace gpusup::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Words labels_taken(const std::string& selector, const std::vector<Device>& devices) {
  Words labels;
  for (const Launch& launch : plan_text(job_with("devices: " + selector), devices).launches)
    labels.push_back(launch.name.device.label);
  return labels;
}

DeviceFacts changed(DeviceFacts facts, const std::function<void(DeviceFacts&)>& change) {
  change(facts);
  return facts;
}

TEST(Identity, FollowsTheUuidToAnotherSlot) {
  const auto before = plan::catalogue({platform_of("nvidia", {card(1), card(2)})}, {}, {});
  auto first = card(1), second = card(2);
  std::swap(first.pci, second.pci);
  const auto after = plan::catalogue({platform_of("nvidia", {first, second})}, {}, before.known);
  EXPECT_EQ(after.devices[0].id, before.devices[1].id);
  EXPECT_EQ(after.devices[0].label, "01:00.0");
}

TEST(Identity, SurvivesGainingAndLosingAUuid) {
  const auto bare = changed(card(1), [](auto& c) { c.uuid.reset(); });
  for (const auto& [from, to] : {std::pair(bare, card(1)), std::pair(card(1), bare)}) {
    const auto before = plan::catalogue({platform_of("nvidia", {from})}, {}, {});
    EXPECT_EQ(plan::catalogue({platform_of("nvidia", {to})}, {}, before.known).devices[0].id, before.devices[0].id);
  }
}

TEST(Identity, AnotherUuidInTheSameSlotIsAnotherCard) {
  const auto before = plan::catalogue({platform_of("nvidia", {card(1)})}, {}, {});
  const auto other = changed(card(1), [](auto& c) { c.uuid = card(9).uuid; });
  EXPECT_NE(plan::catalogue({platform_of("nvidia", {other})}, {}, before.known).devices[0].id, before.devices[0].id);
}

TEST(Identity, ZeroAndRepeatedUuidsCountAsNone) {
  const auto devices =
      devices_of({platform_of("nvidia", {card(1), changed(card(2), [](auto& c) { c.uuid = card(1).uuid; }),
                                         changed(card(3), [](auto& c) { c.uuid = card(0).uuid; })})});
  ASSERT_EQ(devices.size(), 3);
  for (const Device& device : devices)
    EXPECT_TRUE(!device.uuid && !device.mask && device.id.starts_with("pci-")) << device.id;
}

TEST(Identity, DomainsAndPartitionsKeepLabelsApart) {
  const auto elsewhere = changed(card(2), [](auto& c) { c.pci = PciAddress{1, 1, 0, 0}; });
  const auto partition = changed(card(3), [](auto& c) { c.pci = card(1).pci; });
  const auto devices = devices_of({platform_of("nvidia", {card(1), elsewhere, partition})});
  EXPECT_THAT(labels_taken("{}", devices), ElementsAre("01:00.0", "01:00.0-1", "0001:01:00.0"));
  EXPECT_THAT(labels_taken("{pci: '0001:01:00.0'}", devices), ElementsAre("0001:01:00.0"));
  EXPECT_THAT(labels_taken("{id: '01:00.0-1'}", devices), ElementsAre("01:00.0-1"));
  EXPECT_THAT(labels_taken("{id: '01:00.0'}", devices), ElementsAre("01:00.0"));
  EXPECT_FALSE(devices[2].answers_to("01:00.0"));
  EXPECT_THAT(labels_taken("{pci: '01:00.0'}", devices_of({platform_of("nvidia", {elsewhere})})),
              ElementsAre("0001:01:00.0"));
}

TEST(Identity, WithoutAddressesOnePlatformServesEachVendor) {
  const auto anonymous = changed(card(1, "amd"), [](auto& c) { c.pci.reset(); });
  const auto found = plan::catalogue(
      {platform_of("mesa", {anonymous, anonymous}), platform_of("amd", {card(1, "amd"), card(2, "amd")})}, {}, {});
  ASSERT_EQ(found.devices.size(), 2);
  EXPECT_EQ(found.devices[0].platform, "amd OpenCL");
  EXPECT_THAT(found.notes, ElementsAre(HasSubstr("cannot tell")));
}

TEST(Indexes, CountInTheWorkersOwnEnvironment) {
  const DeviceFacts cpu{.name = "cpu", .vendor = "intel", .type = DeviceType::cpu};
  const auto devices = devices_of({platform_of("pocl", {cpu}), platform_of("amd", {card(5, "amd"), card(4, "amd")}),
                                   platform_of("nvidia", {card(3), card(2)})});
  const std::string numbers =
      "args: '{device.index} {device.gpu_index} {device.platform} {device.platform_index} {device.vendor_index}'\n";
  const Planned isolated = plan_text(job_with(numbers), devices),
                shared = plan_text(job_with(numbers + "isolate: false"), devices);
  EXPECT_EQ(isolated.arguments(0), "0 0 0 0 0");
  EXPECT_EQ(isolated.launches[0].env.at("CUDA_VISIBLE_DEVICES").text, "GPU-" + *card(2).uuid);
  EXPECT_FALSE(isolated.launches[0].needs_fresh_probe);
  EXPECT_EQ(isolated.arguments(2), "1 1 0 1 1");
  EXPECT_TRUE(isolated.launches[2].needs_fresh_probe);
  EXPECT_EQ(shared.arguments(0), "4 3 2 1 1");
  EXPECT_FALSE(shared.launches[0].env.contains("CUDA_VISIBLE_DEVICES"));
}

TEST(Indexes, CudaCountsByAddressAndSaysSo) {
  const Planned planned = plan_text(job_with("args: '{device.cuda} {device.index}'\nisolate: false"),
                                    devices_of({platform_of("nvidia", {card(2), card(1)})}));
  EXPECT_EQ(planned.arguments(0), "0 1");
  EXPECT_EQ(planned.launches[0].env.at("CUDA_DEVICE_ORDER").text, "PCI_BUS_ID");
}

TEST(Indexes, TwoVendorsOnOnePlatform) {
  const auto devices = devices_of({platform_of("apple", {card(1, "intel"), card(2)})});
  EXPECT_EQ(
      plan_text(job_with("devices: {vendor: nvidia}\nargs: '{device.platform_index} {device.vendor_index}'"), devices)
          .arguments(),
      "1 0");
}

TEST(Indexes, RocmIsMaskedByItsUniqueId) {
  const auto radeon = changed(card(1, "amd"), [](auto& c) { c.uuid = parse_uuid("30313233343536373839616263646566"); });
  EXPECT_EQ(plan_text(job_with(""), devices_of({platform_of("amd", {radeon})}))
                .launches.at(0)
                .env.at("ROCR_VISIBLE_DEVICES")
                .text,
            "GPU-0123456789abcdef");
}

TEST(Selection, TakesDiscreteGpusUnlessToldOtherwise) {
  const auto integrated = [](unsigned bus, const char* vendor) {
    return changed(card(bus, vendor), [](auto& c) { c.integrated = true; });
  };
  const Platform cpu = platform_of("pocl", {{.name = "cpu", .type = DeviceType::cpu}}),
                 intel = platform_of("intel", {integrated(0, "intel")});
  const auto devices = devices_of({cpu, intel, platform_of("amd", {card(1, "amd"), integrated(9, "amd")})});
  EXPECT_THAT(labels_taken("{}", devices), ElementsAre("01:00.0"));
  EXPECT_THAT(labels_taken("{vendor: [AMD, Intel]}", devices), ElementsAre("00:00.0", "01:00.0"));
  EXPECT_THAT(labels_taken("{name: '*CARD 9'}", devices), ElementsAre("09:00.0"));
  EXPECT_THAT(labels_taken("{type: cpu}", devices), ElementsAre("pocl-0"));
  EXPECT_THAT(labels_taken("{}", devices_of({cpu, intel})), ElementsAre("00:00.0"));
  EXPECT_THAT(labels_taken("{}", devices_of({cpu})), ElementsAre());
}

TEST(Selection, JobsShareACardOnlyIfBothAgree) {
  EXPECT_EQ(plan_text(job_with("share: true") + "  k: {command: [x], share: true}\n").launches.size(), 2);
  EXPECT_TRUE(plan_text(job_with("share: true") + "  k: {command: [x]}\n").diagnostics.has_errors());
  EXPECT_EQ(plan_text(job_with("per_device: [{match: {}, enabled: false}]") + "  k: {command: [x]}\n").messages(), "");
}

TEST(Selection, WarnsOfSelectorsThatMatchNothing) {
  EXPECT_THAT(plan_text(job_with("per_device: [{match: {pci: '0A:00.0'}}]")).messages(),
              HasSubstr("warning: there is no device `0000:0a:00.0`"));
  EXPECT_THAT(plan_text(job_with("per_device: [{match: {name: card 1}}]")).messages(),
              HasSubstr("Did you mean \"*card 1*\"?"));
}

}  // namespace
}  // namespace gpusup::testing
