#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "ctrecon/errors.hpp"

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

/// Matches a function that throws InputError with these words.
inline auto IsRefusedWith(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

}  // namespace ctrecon
