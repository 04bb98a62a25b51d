#include "files/input_states.hpp"

#include <fmt/core.h>

#include <tuple>

#include "base/if_readable.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"

namespace ctrecon {
namespace {

/// Returns a digest of `count` pieces of a file, or an empty text if it cannot be read.
std::string sampled_contents(const std::filesystem::path& path, Index size, Index count) {
  const auto read = [&] { return with_samples_of_file(Digest(), open_input(path), size, count).text(); };
  return if_readable(read).value_or("");
}

}  // namespace

Digest with_samples_of_file(Digest digest, const PosixFile& file, Index size, Index count) {
  std::string sample(std::min(size, kKiB), ' ');
  for (Index i = 0; i < count; ++i) {
    file.read((size - std::ssize(sample)) * (2 * i + 1) / (2 * count), std::ssize(sample), sample.data());
    digest.add(sample);
  }
  return digest;
}

bool InputStates::State::has_changed(const std::filesystem::path& path) const {
  struct stat now {};
  if (::stat(path.c_str(), &now) != 0) return false;
  const auto stamp = [](const struct stat& file) {
    return std::tuple(file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  };
  if (stamp(status) != stamp(now)) return true;
  // A program that copies a file may set the modification time back, but it cannot do that to the status time. New
  // permissions, owners or hard links move the status time too, and are harmless, so the contents decide.
  if (status.st_ctim.tv_sec == now.st_ctim.tv_sec && status.st_ctim.tv_nsec == now.st_ctim.tv_nsec) return false;
  const std::string present = sampled_contents(path, now.st_size, samples);
  return !present.empty() && present != contents;
}

void InputStates::add(const std::vector<std::filesystem::path>& files) {
  for (const std::filesystem::path& file : files) {
    std::error_code ignored;
    const std::filesystem::path path = std::filesystem::absolute(file, ignored);
    struct stat status {};
    if (states_.contains(path) || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const Index samples = std::clamp<Index>(256 / std::ssize(files), 1, 64);
    states_.emplace(path, State{status, samples, sampled_contents(path, status.st_size, samples)});
  }
}

void InputStates::watch_folder(const std::filesystem::path& folder, std::function<bool()> has_more_frames) {
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::absolute(folder, ignored);
  folders_.push_back({path, std::filesystem::last_write_time(path, ignored), std::move(has_more_frames)});
}

void InputStates::merge(const InputStates& other) {
  states_.insert(other.states_.begin(), other.states_.end());
  folders_.insert(folders_.end(), other.folders_.begin(), other.folders_.end());
}

void InputStates::check_unchanged() const {
  check_files();
  for (const WatchedFolder& folder : folders_) {
    std::error_code ignored;
    if (std::filesystem::last_write_time(folder.path, ignored) == folder.time || !folder.has_more_frames())
      continue;
    throw InputError(
        fmt::format("frames were added to {} after the scan was opened; wait until it is complete, and start again",
                    folder.path.string()));
  }
}

void InputStates::check_files() const {
  for (const auto& [path, before] : states_) {
    if (before.has_changed(path)) {
      throw InputError(
          fmt::format("the input {} has changed since it was opened, so the result could mix two versions of it; "
                      "wait until nothing writes to it, and start again",
                      path.string()));
    }
  }
}

}  // namespace ctrecon
