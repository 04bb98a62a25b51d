#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ctrecon/errors.hpp"
#include "scan/setting.hpp"

namespace ctrecon {

/// What resolving a scan has found out. Resolving goes on past a problem, so that one message can name all of them.
struct ScanFindings {
  /// Runs a step, and notes an InputError from it as a problem.
  template <class Step>
  void noting_problems(const Step& step) {
    try {
      step();
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
    }
  }

  std::vector<Setting> settings{};
  std::vector<std::string> problems{};  ///< Each names its remedy.
  std::vector<std::string> warnings{};
  std::vector<std::string> notices{};
  /// The files that were read, apart from the files that hold pixels.
  std::vector<std::filesystem::path> files{};
};

}  // namespace ctrecon
