#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace ctrecon {

/// A fixture with an empty folder that is removed afterwards.
class ScratchFolder : public testing::Test {
 protected:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "ctrecon-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    folder = name;
  }
  ~ScratchFolder() override { std::filesystem::remove_all(folder); }

  std::filesystem::path folder;
};

}  // namespace ctrecon
