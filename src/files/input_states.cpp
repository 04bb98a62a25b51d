#include "files/input_states.hpp"

#include <fmt/core.h>

#include <tuple>

#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

bool has_changed(const struct stat& before, const struct stat& now) {
  const auto contents = [](const struct stat& file) {
    return std::tuple(file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  };
  const auto attributes = [](const struct stat& file) {
    return std::tuple(file.st_mode, file.st_uid, file.st_gid, file.st_nlink);
  };
  const auto status_time = [](const struct stat& file) {
    return std::tuple(file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  };
  // A program that copies a file may set the modification time back, but it cannot do that to the status time. New
  // permissions, owners or hard links move the status time too, and are harmless.
  return contents(before) != contents(now) ||
         (status_time(before) != status_time(now) && attributes(before) == attributes(now));
}

}  // namespace

void InputStates::add(const std::vector<std::filesystem::path>& files) {
  for (const std::filesystem::path& file : files) {
    std::error_code ignored;
    const std::filesystem::path path = std::filesystem::absolute(file, ignored);
    if (struct stat state{}; !states_.contains(path) && ::stat(path.c_str(), &state) == 0 && S_ISREG(state.st_mode))
      states_.emplace(path, state);
  }
}

void InputStates::watch_folder(const std::filesystem::path& folder, std::function<bool()> has_more_frames) {
  std::error_code ignored;
  folder_ = std::filesystem::absolute(folder, ignored);
  folder_time_ = std::filesystem::last_write_time(folder_, ignored);
  has_more_frames_ = std::move(has_more_frames);
}

void InputStates::check_unchanged() const {
  check_files();
  std::error_code ignored;
  if (has_more_frames_ && std::filesystem::last_write_time(folder_, ignored) != folder_time_ &&
      has_more_frames_()) {
    throw InputError(
        fmt::format("frames were added to {} after the scan was opened; wait until it is complete, and start again",
                    folder_.string()));
  }
}

void InputStates::check_files() const {
  for (const auto& [path, before] : states_) {
    if (struct stat now{}; ::stat(path.c_str(), &now) == 0 && has_changed(before, now)) {
      throw InputError(
          fmt::format("the input {} has changed since it was opened, so the result could mix two versions of it; "
                      "wait until nothing writes to it, and start again",
                      path.string()));
    }
  }
}

}  // namespace ctrecon
