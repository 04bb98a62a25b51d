#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ctrecon/errors.hpp"
#include "scan/setting.hpp"

namespace ctrecon {

/// What was understood of a scan. Reading goes on past a problem, so that one message names them all.
struct ScanFindings {
  template <class Step>
  void noting_problems(const Step& step) {
    try {
      step();
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
    }
  }

  std::vector<Setting> settings{};
  std::vector<std::string> problems{};  ///< each with its remedy
  std::vector<std::string> warnings{};
  std::vector<std::string> notices{};
  /// Those that were read, beside the ones that hold pixels.
  std::vector<std::filesystem::path> files{};
};

}  // namespace ctrecon
