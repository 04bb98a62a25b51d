#pragma once

#include <gtest/gtest.h>

#include <string>

#include "devices/gpus.hpp"

namespace ctrecon {

/// A fixture for tests that need GPU 0, and report as skipped without it.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    const Machine machine = cuda::list_gpus();
    if (machine.devices.empty()) GTEST_SKIP() << "no GPU: " << machine.without_gpus;
  }
};

/// A fixture for tests that run once on each back end.
class OnEachBackend : public OnGpu, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (on_gpu()) OnGpu::SetUp();
  }
  static bool on_gpu() { return GetParam() == "gpu"; }
  /// A device list, with this back end's device in place of each @.
  static std::string devices(const std::string& pattern = "@") {
    std::string list;
    for (const char letter : pattern) list += letter != '@' ? std::string{letter} : on_gpu() ? "0" : "cpu";
    return list;
  }
};

#define CTRECON_RUN_ON_EACH_BACKEND(suite) \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values("cpu", "gpu"), [](const auto& test) { return test.param; })

}  // namespace ctrecon
