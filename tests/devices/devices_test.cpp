#include <fstream>

#include "base/units.hpp"
#include "devices/device_list.hpp"
#include "devices/host.hpp"
#include "devices/machine_file.hpp"
#include "support/refusal.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

Machine server() {
  const auto card = [](int index, const char* uuid) {
    return Device{.name = "card",
                  .gpu = index,
                  .free_bytes = 12 * kGiB,
                  .total_bytes = 16 * kGiB,
                  .speed = 640,
                  .max_texture_layered = {32768, 32768, 2048},
                  .max_texture_3d = {16384, 16384, 16384},
                  .processors = 64,
                  .uuid = uuid};
  };
  return {{card(0, "GPU-4f2a-01"), card(1, "GPU-4f77-02"), {.name = "cpu", .free_bytes = kGiB, .processors = 12}}};
}

std::vector<Device> devices_of(const char* list) { return as_separate_devices(choose_devices(list, server())); }

TEST(DeviceList, NamesDevicesByIndexOrUuidWithTheirLimits) {
  const std::vector<Device> devices = devices_of("1:memory=8GiB:sms=35:texture=4000, GPU-4f2, cpu:memory=1.5GB");
  ASSERT_EQ(devices.size(), 3U);
  EXPECT_EQ(devices[0].gpu, 1);
  EXPECT_EQ(devices[0].memory_cap, 8 * kGiB);
  EXPECT_EQ(devices[0].processors, 32);
  EXPECT_EQ(devices[0].speed, 320);
  EXPECT_EQ(devices[0].max_texture_layered, (TextureExtent{4000, 4000, 2048}));
  EXPECT_EQ(devices[1].gpu, 0);
  EXPECT_EQ(devices[2].memory_cap, 1500000000);
  EXPECT_EQ(devices[2].processors, 10);  // two cores feed the GPUs
}

TEST(DeviceList, EntriesOfOneCardShareItsMemoryAndItsMultiprocessors) {
  const std::vector<Device> devices = devices_of("0,0:memory=2GiB,0,1");
  EXPECT_EQ(devices[0].free_bytes, 5 * kGiB);
  EXPECT_EQ(devices[2].free_bytes, 5 * kGiB);
  EXPECT_EQ(devices[3].free_bytes, 12 * kGiB);
  const std::vector<Choice> choices = choose_devices("0:sms=16,1:sms=8,0:sms=32", server());
  EXPECT_EQ(choices[1].first_multiprocessor, 0);
  EXPECT_EQ(choices[2].first_multiprocessor, 16);
}

TEST(DeviceList, NamesAMigInstance) {
  Machine machine = server();
  machine.devices[1].uuid = "MIG-9c1d-03";
  for (const char* list : {"MIG-9c1d-03:memory=1GiB", "MIG-9", "GPU-9c", "1"})
    EXPECT_EQ(choose_devices(list, machine).at(0).device.gpu, 1) << list;
  EXPECT_THAT([&] { choose_devices("MIG-4f2a", machine); }, IsRefusedWith("CUDA_VISIBLE_DEVICES"));
}

TEST(DeviceList, IndicesFollowTheNumbersThatAProcessWasGiven) {
  Machine machine = server();
  machine.numbers = {{1, "GPU-4f2a-01"}, {2, "GPU-gone"}, {5, "GPU-4f77-02"}};
  const std::vector<Choice> choices = choose_devices("5,1", machine);
  EXPECT_EQ(choices.at(0).device.gpu, 1);
  EXPECT_EQ(choices.at(1).device.gpu, 0);
  EXPECT_THAT([&] { choose_devices("0", machine); }, IsRefusedWith("no such GPU"));
  EXPECT_THAT([&] { choose_devices("2", machine); }, IsRefusedWith("no longer finds GPU-gone"));
}

TEST(DeviceList, AMistakeIsNamed) {
  for (const auto& [list, words] : {std::pair{"2", "no such GPU"},
                                    {"-1", "no such GPU"},
                                    {"GPU-4f", "several"},
                                    {"0,,1", "index"},
                                    {"gpu", "index"},
                                    {"0:mem=1GiB", "'mem=1GiB' is not a limit"},
                                    {"0:memory=lots", "lots"},
                                    {"0:sms=4", "from 8 up"},
                                    {"cpu:sms=8", "threads=N"},
                                    {"0:texture=0", "from 1 up"}}) {
    EXPECT_THAT([list = list] { devices_of(list); }, IsRefusedWith(words)) << list;
  }
}

class HostFiles : public ScratchFolder {
 protected:
  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
    return folder / name;
  }
};

TEST_F(HostFiles, TheTightestAncestorLimitsACgroupV2) {
  write("jobs/memory.max", "4000000\n");
  write("jobs/one/memory.max", "max\n");
  write("jobs/one/cpu.max", "250000 100000\n");
  write("other/memory.max", "5\n");
  const CgroupLimits limits(write("cgroup", "0::/jobs/one\n"), folder);
  EXPECT_EQ(limits.memory_bytes, 4000000);
  EXPECT_EQ(limits.cores, 3);
}

TEST_F(HostFiles, WhatOtherJobsOfACgroupHaveAllocatedIsNotAvailable) {
  write("jobs/memory.max", "9000000\n");
  write("jobs/memory.stat", "anon 8000000\nfile 900000\n");
  write("jobs/one/memory.max", "4000000\n");
  write("jobs/one/memory.stat", "anon 500000\nfile 900000\n");
  EXPECT_EQ(available_memory_bytes(CgroupLimits(write("cgroup", "0::/jobs/one\n"), folder)), 1000000);
  write("memory/memory.limit_in_bytes", "7000000\n");
  write("memory/memory.stat", "rss 5\ntotal_cache 900000\ntotal_rss 2000000\n");
  EXPECT_EQ(available_memory_bytes(CgroupLimits(write("cgroup", "4:memory:/job\n"), folder)), 5000000);
}

TEST_F(HostFiles, CgroupV1AndNoCgroup) {
  write("memory/memory.limit_in_bytes", "7000000\n");
  write("cpu,cpuacct/job/cpu.cfs_quota_us", "-1\n");
  write("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  const CgroupLimits limits(write("cgroup", "4:memory:/job\n3:cpu,cpuacct:/job\n"), folder);
  EXPECT_EQ(limits.memory_bytes, 7000000);
  EXPECT_EQ(limits.cores, kUnlimited);
  EXPECT_EQ(CgroupLimits(folder / "missing", folder).memory_bytes, kUnlimited);
}

TEST_F(HostFiles, AMachineDescriptionReadsBackAsWritten) {
  const std::string json = machine_as_json(server());
  const Machine machine = read_machine(write("machine.json", json));
  EXPECT_EQ(machine_as_json(machine), json);
  EXPECT_EQ(machine.devices[1].free_bytes, 12 * kGiB);
}

TEST_F(HostFiles, AMachineDescriptionKeepsTheRatesOfItsCardsAndItsFileSystem) {
  Machine written = server();
  Device& card = written.devices[0];
  card.cache_bytes = 6 * kMiB;
  card.link_bytes_per_second = 12e9;
  card.has_watchdog = true;
  card.double_speed = 1.0 / 64;
  card.numa_node = 1;
  written.devices[2].read_bytes_per_second = 5e9;
  written.devices[2].write_bytes_per_second = 2e9;
  const std::vector<Device> read = read_machine(write("machine.json", machine_as_json(written))).devices;
  const auto rates = [](const Device& one) {
    return std::tuple(one.cache_bytes, one.link_bytes_per_second, one.has_watchdog, one.double_speed, one.numa_node,
                      one.read_bytes_per_second, one.write_bytes_per_second);
  };
  for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(rates(read.at(i)), rates(written.devices[i]));

  const std::string card_without_rates =
      R"({"devices": [{"free_bytes": 1, "speed": 1, "max_texture_3d": [1, 1, 1], "max_texture_layered": [1, 1, 1])";
  const auto read_with = [&](const std::string& keys) {
    return read_machine(write("machine.json", card_without_rates + keys + "}]}")).devices.at(0);
  };
  EXPECT_EQ(rates(read_with("")), rates(Device{}));
  for (const std::string key : {"link_bytes_per_second", "has_watchdog", "double_speed"})
    EXPECT_THAT([&] { read_with(", \"" + key + "\": 25"); }, IsRefusedWith(key));
}

TEST_F(HostFiles, ABadMachineDescriptionIsNamed) {
  for (const auto& [text, words] : {std::pair{"", "line 1"},
                                    {"[]", "\"devices\""},
                                    {R"({"devices": [{"speed": 1}]})", "device 0: \"free_bytes\""},
                                    {R"({"devices": [{"free_bytes": 1, "speed": 0}]})", "\"speed\""},
                                    {R"({"devices": [{"free_bytes": 1, "speed": 1}]})", "three sizes"}}) {
    const std::filesystem::path path = write("machine.json", text);
    EXPECT_THAT([&] { read_machine(path); }, IsRefusedWith(words)) << text;
  }
}

}  // namespace
}  // namespace ctrecon
