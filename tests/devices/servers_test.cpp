// Tests what ctrecon makes of a server's cards and driver. Folders stand in for sysfs, and a mock for NVML.

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>

#include "devices/device_set.hpp"
#include "devices/host.hpp"
#include "devices/missing_gpus.hpp"
#include "devices/nvidia_smi.hpp"
#include "devices/pci.hpp"
#include "devices/shared_library.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

class ServerFiles : public ScratchFolder {
 protected:
  static constexpr const char* kCard = "0000:3b:00.0";

  ServerFiles() {
    if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES")) visible_ = visible;
    ::unsetenv("CUDA_VISIBLE_DEVICES");
  }
  ~ServerFiles() override {
    ::unsetenv("CUDA_VISIBLE_DEVICES");
    if (visible_) ::setenv("CUDA_VISIBLE_DEVICES", visible_->c_str(), 1);
  }

  /// `path` holds the addresses of the device's bridges, and then its own.
  void add_device(const std::filesystem::path& path, const std::map<std::string, std::string>& files) const {
    const std::filesystem::path place = folder / "sys/devices" / path;
    const std::filesystem::path link = folder / "sys/bus/pci/devices" / path.filename();
    std::filesystem::create_directories(place);
    std::filesystem::create_directories(link.parent_path());
    if (!std::filesystem::exists(link)) std::filesystem::create_directory_symlink(place, link);
    for (const auto& [name, text] : files) std::ofstream(place / name) << text << '\n';
  }

  void add_card(const std::string& driver) const {
    add_device(kCard, {{"vendor", "0x10de"}, {"class", "0x030200"}});
    if (!driver.empty())
      std::filesystem::create_symlink("../drivers/" + driver, folder / "sys/devices" / kCard / "driver");
  }

  bool is_broken(DriverState driver) const { return machine_without_gpus(driver, "a cause", folder).is_broken; }

 private:
  std::optional<std::string> visible_;
};

TEST_F(ServerFiles, TheSlowestPortOnTheWayBoundsACardsLink) {
  const auto set_port = [&](const std::string& path, const char* speed, const char* width) {
    add_device(path, {{"max_link_speed", speed}, {"max_link_width", width}});
  };
  const std::string card = std::string("0000:3a:00.0/") + kCard;
  const auto rate = [&] { return PciBus(folder).link_bytes_per_second(kCard); };
  EXPECT_EQ(rate(), std::nullopt);
  set_port(card, "32.0 GT/s PCIe", "16");
  EXPECT_NEAR(rate().value(), 51e9, 1e9);
  set_port("0000:3a:00.0", "8.0 GT/s PCIe", "8");
  EXPECT_NEAR(rate().value(), 6.4e9, 0.1e9);
  set_port("0000:3a:00.0", "2.5 GT/s PCIe", "1");  // an emulated bridge
  EXPECT_NEAR(rate().value(), 51e9, 1e9);
  set_port("0000:3a:00.0", "16.0 GT/s PCIe", "32");
  set_port(card, "Unknown", "255");
  EXPECT_EQ(rate(), std::nullopt);
}

TEST_F(ServerFiles, ACardsNumaNodeMayBeUnknown) {
  EXPECT_EQ(PciBus(folder).numa_node(kCard), std::nullopt);
  add_device(kCard, {{"numa_node", "-1"}});
  EXPECT_EQ(PciBus(folder).numa_node(kCard), std::nullopt);
  add_device(kCard, {{"numa_node", "1"}});
  EXPECT_EQ(PciBus(folder).numa_node(kCard), 1);
}

TEST_F(ServerFiles, AFailingDriverIsAFaultUnlessThereIsNoCard) {
  EXPECT_TRUE(is_broken(DriverState::fails));  // nothing is known about the bus
  add_device("0000:00:02.0", {{"vendor", "0x1a03"}, {"class", "0x030000"}});
  add_device("0000:00:03.0", {{"vendor", "0x10de"}, {"class", "0x068000"}});  // a switch
  EXPECT_FALSE(is_broken(DriverState::fails));
  std::filesystem::create_directories(folder / "dev/dxg");
  EXPECT_TRUE(is_broken(DriverState::fails));
  std::filesystem::remove(folder / "dev/dxg");
  add_card("nvidia");
  EXPECT_TRUE(is_broken(DriverState::fails));
  EXPECT_THAT(machine_without_gpus(DriverState::fails, "a cause", folder).without_gpus,
              testing::HasSubstr("a cause"));
}

TEST_F(ServerFiles, CardsThatAreHiddenOnPurposeAreNoFault) {
  add_card("nvidia");
  EXPECT_FALSE(is_broken(DriverState::finds_no_card));
  EXPECT_FALSE(is_broken(DriverState::absent));
  for (const char* none : {"", "-1"}) {
    ::setenv("CUDA_VISIBLE_DEVICES", none, 1);
    EXPECT_FALSE(is_broken(DriverState::fails));
  }
}

TEST_F(ServerFiles, ACardWithoutItsKernelModuleIsAFaultIfTheDriverIsInstalled) {
  add_card("");
  EXPECT_TRUE(is_broken(DriverState::finds_no_card));
  EXPECT_FALSE(is_broken(DriverState::absent));
}

TEST(DefaultDevices, OnlyAMachineWithoutGpusFallsBackToTheCpu) {
  std::string notice;
  const auto open = [&](const Machine& machine) {
    return DeviceSet(machine, [&](std::string_view text) { notice = text; }).describe();
  };
  const Device prohibited{.name = "card", .gpu = 0, .problem = "it is prohibited", .entry = "0"};
  for (const char* words : {"--devices cpu", "card [0]: it is prohibited"})
    EXPECT_THAT([&] { open({{prohibited, host_device()}}); }, IsRefusedWith(words));
  for (const char* words : {"--devices cpu", "it is too old"})
    EXPECT_THAT([&] { open({{host_device()}, "it is too old", /*is_broken=*/true}); }, IsRefusedWith(words));
  EXPECT_EQ(notice, "");
  EXPECT_EQ(open({{host_device()}, "there is no NVIDIA driver"}).at(0).entry, "cpu");
  EXPECT_THAT(notice, testing::HasSubstr("using the CPU"));
}

TEST(DefaultDevices, AProhibitedCardIsNeitherOpenedNorBusy) {
  const DeviceSet devices({Choice{{.name = "card", .gpu = 0, .problem = "it is prohibited"}}});
  EXPECT_FALSE(devices.any_busy());
  EXPECT_EQ(devices.backend(0), nullptr);
  EXPECT_EQ(devices.describe().at(0).problem, "it is prohibited");
}

TEST(ConfinedProcess, SeesOnlyItsCardsAndKeepsTheirNumbers) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto confine = [] {
    const GpuNumbers cards{{1, "GPU-b"}, {3, "MIG-d"}};
    confine_process_to(cards);
    std::fputs(std::getenv("CUDA_VISIBLE_DEVICES"), stderr);
    std::_Exit(this_machine().numbers == cards ? 0 : 1);
  };
  EXPECT_EXIT(confine(), testing::ExitedWithCode(0), "^GPU-b,MIG-d");
}

TEST(NvidiaSmi, NumbersOnlyTheCardsWhoseUuidItKnows) {
  std::vector<Device> devices;
  for (const char* uuid : {"GPU-fast", "GPU-slow", "MIG-part", "GPU-unknown", ""})
    devices.push_back({.name = "card", .uuid = uuid});
  const auto indices_from = [&](const char* library) {
    add_nvidia_smi_indices(devices, library);
    std::vector<int> indices(devices.size());
    std::ranges::transform(devices, indices.begin(),
                           [](const Device& one) { return one.nvidia_smi_index.value_or(-1); });
    return indices;
  };
  EXPECT_THAT(indices_from("libnot-installed.so"), testing::Each(-1));
  EXPECT_THAT(indices_from("libm.so.6"), testing::Each(-1));  // a library without NVML's functions
  EXPECT_THAT(indices_from(CTRECON_MOCK_NVML), testing::ElementsAre(1, 0, 1, -1, -1));
}

/// Each test uses a name of its own, because a library that was loaded once stays in the process.
class SharedLibrary : public ScratchFolder {
 protected:
  /// Makes a folder with a library, or with a damaged file, of the given name.
  std::string folder_with(const char* name, const char* subfolder, bool is_intact) const {
    std::filesystem::create_directory(folder / subfolder);
    std::filesystem::copy_file(CTRECON_MOCK_NVML, folder / subfolder / name);
    if (!is_intact) std::filesystem::resize_file(folder / subfolder / name, 10);
    return (folder / subfolder).string();
  }
};

TEST_F(SharedLibrary, ComesFromTheFirstFolderThatHasIt) {
  const std::string intact = folder_with("libfirst.so.1", "intact", true);
  const std::string damaged = folder_with("libfirst.so.1", "damaged", false);
  void* const library = load_shared_library("libfirst.so.1", ":/absent:" + intact + ":" + damaged, damaged);
  EXPECT_NE(::dlsym(library, "nvmlInit_v2"), nullptr);
  EXPECT_NE(load_shared_library("liblast.so.1", "", folder_with("liblast.so.1", "last", true)), nullptr);
}

TEST_F(SharedLibrary, IsTheCopyThatTheProcessAlreadyHas) {
  EXPECT_EQ(load_shared_library("libm.so.6", folder_with("libm.so.6", "other", true), ""),
            ::dlopen("libm.so.6", RTLD_LAZY));
}

TEST_F(SharedLibrary, ThatIsAbsentOrDamagedIsNamed) {
  using testing::HasSubstr;
  using testing::ThrowsMessage;
  const std::string damaged = folder_with("libdamaged.so.1", "damaged", false);
  EXPECT_THAT([&] { load_shared_library("libabsent.so.1", damaged, damaged); },
              ThrowsMessage<DeviceError>(HasSubstr("libabsent.so.1 was not found")));
  EXPECT_THAT([&] { load_shared_library("libdamaged.so.1", damaged, ""); },
              ThrowsMessage<DeviceError>(HasSubstr(damaged + "/libdamaged.so.1")));
}

}  // namespace
}  // namespace ctrecon
