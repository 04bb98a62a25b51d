#include "volumes/pending_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/if_readable.hpp"
#include "base/json.hpp"
#include "base/stopwatch.hpp"
#include "base/thread_pool.hpp"
#include "files/images/image.hpp"
#include "files/output_places.hpp"
#include "files/text_file.hpp"
#include "options/messages.hpp"
#include "plan/storage.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecord = "ctrecon.json";
constexpr std::string_view kProgress = "ctrecon.progress";
constexpr std::string_view kSlicePrefix = "slice_";
constexpr std::string_view kSliceEnding = ".tif";

fs::path slice_path(const fs::path& folder, Index slice, Index slices) {
  const std::size_t digits = std::max<std::size_t>(std::to_string(slices - 1).size(), 4);
  return folder / fmt::format("{}{:0{}}{}", kSlicePrefix, slice, digits, kSliceEnding);
}

PosixFile open_or_create(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_cannot_write(path, errno);
  return {descriptor, path};
}

bool is_slice_name(std::string_view name) {
  if (!name.starts_with(kSlicePrefix) || !name.ends_with(kSliceEnding)) return false;
  name = name.substr(kSlicePrefix.size(), name.size() - kSlicePrefix.size() - kSliceEnding.size());
  return name.size() >= 4 && std::ranges::all_of(name, is_digit);
}

/// File managers leave these in any folder that they show.
bool is_litter(const fs::directory_entry& entry) {
  return entry.path().filename() == ".DS_Store" || entry.path().filename() == "Thumbs.db";
}

bool has_own_name(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename().string();
  std::error_code ignored;
  return fs::is_regular_file(entry.symlink_status(ignored)) &&
         (is_slice_name(name) || name == kRecord || name == kProgress || is_litter(entry));
}

void remove_slices(const fs::path& folder) {
  for (const fs::directory_entry& entry : entries_of(folder)) {
    const fs::path name = entry.path().filename();
    if (has_own_name(entry) && name != kRecord && name != kProgress) ::unlink(entry.path().c_str());
  }
}

/// The record goes last, so that what an interruption leaves is still known for ctrecon's.
void remove_own(const fs::path& folder) {
  ::unlink((folder / kProgress).c_str());
  remove_slices(folder);
  ::unlink((folder / kRecord).c_str());
  ::rmdir(folder.c_str());
}

/// A folder in the making may have an empty record, and slices without a header.
void check_holds_only_own(const fs::path& folder, bool is_partial) {
  if (::access(folder.c_str(), R_OK | W_OK | X_OK) != 0) {
    throw InputError(
        fmt::format("cannot write in the folder {}: {}; name another", folder.string(), system_message(errno)));
  }
  const std::vector<fs::directory_entry> entries = entries_of(folder);
  if (std::ranges::all_of(entries, is_litter)) return;
  std::error_code ignored;
  if (!is_volume_folder(folder) && !(is_partial && fs::file_size(folder / kRecord, ignored) == 0)) {
    throw InputError(
        fmt::format("the folder {} holds files, and ctrecon did not write it, so it is never replaced; "
                    "name a new or an empty one",
                    folder.string()));
  }
  for (const fs::directory_entry& entry : entries) {
    const bool is_slice = is_slice_name(entry.path().filename().string());
    if (has_own_name(entry) && (is_partial || !is_slice || is_own_volume(entry.path()))) continue;
    throw InputError(
        fmt::format("the folder {} also holds {}, which ctrecon did not write; move that away, or name "
                    "another folder",
                    folder.string(), entry.path().filename().string()));
  }
}

void check_replaceable(const Output& output) {
  const std::string name = output.path.string();
  struct stat own {};
  if (::lstat(name.c_str(), &own) != 0) return;
  if (!S_ISDIR(own.st_mode)) throw InputError(fmt::format("{} exists and is no folder; choose another name", name));
  check_holds_only_own(output.path, false);
  std::error_code ignored;
  if (!output.overwrite && is_volume_folder(output.path))
    throw InputError(format_message("{} exists; choose another name, or replace it with `overwrite`", name));
  if (struct stat parent{}; fs::equivalent(name, ".", ignored) ||
                            (::stat((output.path / "..").c_str(), &parent) == 0 && parent.st_dev != own.st_dev)) {
    throw InputError(
        fmt::format("{} is the working directory or a mount point, which cannot be replaced whole; name "
                    "a new folder in it",
                    name));
  }
}

/// Without its last slash. A symbolic link is followed, as that slash asks.
Output resolved(Output output) {
  fs::path& path = output.path;
  while (!path.has_filename() && path.has_relative_path()) path = path.parent_path();
  std::error_code error;
  if (fs::is_symlink(path, error) || path.filename() == "." || path.filename() == "..") {
    if (fs::path target = fs::canonical(path, error); !error) path = std::move(target);
  }
  return output;
}

PosixFile create_locked(const Output& output, const std::vector<fs::path>& inputs) {
  const fs::path partial = partial_path(output.path);
  for (const fs::path& input : inputs) {
    std::error_code ignored;
    const fs::path folder = fs::canonical(input, ignored).parent_path();
    if (fs::equivalent(folder, output.path, ignored) || fs::equivalent(folder, partial, ignored))
      throw_would_destroy(output.path, input);
  }
  check_replaceable(output);
  struct stat old {};
  const bool replaces = ::stat(output.path.c_str(), &old) == 0;
  if (::mkdir(partial.c_str(), 0777) != 0 && errno != EEXIST) {
    if (!replaces) throw_cannot_create(output.path, errno);
    throw InputError(fmt::format(
        "cannot replace the folder {} whole, as {} cannot be made beside it: {}; name a new folder in it",
        output.path.string(), partial.string(), system_message(errno)));
  }
  if (std::error_code ignored; !fs::is_directory(fs::symlink_status(partial, ignored)))
    throw_cannot_create(output.path, EEXIST);
  try {
    check_holds_only_own(partial, true);
  } catch (const InputError&) {
    // A folder that changes as it is looked at may seem to be anyone's.
    if (is_locked(partial / kRecord)) throw_is_being_written(output.path);
    throw;
  }
  std::optional<PosixFile> record = open_locked(partial / kRecord, output.path, Leftover::keep);
  if (!record) throw_is_being_written(output.path);
  if (record->size() == 0) ::unlink((partial / kProgress).c_str());
  // It is as private, or as shared, as the folder that it replaces. A group that cannot be had gets no rights.
  if (replaces) {
    const bool has_group = ::chown(partial.c_str(), -1, old.st_gid) == 0;
    ::chmod(partial.c_str(), (old.st_mode | S_IRWXU) & (has_group ? 07777 : 0707));
  }
  return *std::move(record);
}

/// Returns 0 or an errno value.
int replace_folder(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return 0;
  if (errno != ENOTEMPTY && errno != EEXIST) return errno;
  // The old one goes to a name of its own, so that a new writer finds nothing of it under the partial name.
  std::string old = to.string() + ".old-XXXXXX";
  if (::mkdtemp(old.data()) == nullptr) return errno;
  const int code = ::rename(to.c_str(), old.c_str()) == 0 && ::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
  if (code == 0) {
    remove_own(old);
  } else if (::rmdir(old.c_str()) != 0) {
    ::rename(old.c_str(), to.c_str());
  }
  return code;
}

bool is_stack_record(const std::string& json) {
  const Json record = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  return record.is_object() && record.contains("program") && record["program"] == "ctrecon" &&
         record.contains("shape");
}

}  // namespace

bool is_volume_folder(const fs::path& folder) {
  return if_readable([&] { return is_stack_record(read_text_file(folder / kRecord)); }) == true;
}

fs::path stack_record_path(const fs::path& folder) { return folder / kRecord; }

fs::path stack_progress_path(const fs::path& partial) { return partial / kProgress; }

bool holds_slices(const fs::path& folder, Index slices, Index slice_bytes) {
  for (Index slice = 0; slice < slices; ++slice) {
    if (struct stat file{};
        ::stat(slice_path(folder, slice, slices).c_str(), &file) != 0 || file.st_size < slice_bytes)
      return false;
  }
  return true;
}

PendingFolder::PendingFolder(Output output, const std::vector<fs::path>& inputs)
    : output_(resolved(std::move(output))),
      partial_(partial_path(output_.path)),
      record_(create_locked(output_, inputs)),
      progress_(open_or_create(partial_ / kProgress)) {}

PendingFolder::~PendingFolder() {
  progress_.close();
  if (!keep_) remove_own(partial_);
}

void PendingFolder::check_space(Index bytes) const { check_free_space(record_, bytes, output_.path); }

void PendingFolder::begin(const std::string& record, Index slices, Index slice_bytes) {
  check_file_size_limit(std::max(slice_bytes, std::ssize(record)), output_.path);
  record_.write(0, std::ssize(record), record.data());
  slices_ = slices;
  for (Index slice = 0; slice < slices; ++slice) claim_space(open_slice(slice), slice_bytes, output_.path);
}

PosixFile PendingFolder::open_slice(Index slice) const {
  return open_or_create(slice_path(partial_, slice, slices_));
}

void PendingFolder::clear() {
  if (keep_.exchange(false)) progress_.resize(0);
  remove_slices(partial_);
  record_.resize(0);
}

void PendingFolder::sync_layout() const {
  record_.sync();
  progress_.sync();
  sync_folder(partial_);
  sync_folder(folder_of(partial_));
}

void PendingFolder::sync(Range slices) const {
  const Index threads = std::min(kTransferThreads, slices.size());
  ThreadPool(threads - 1).for_each(threads, [&](Index first) {
    for (Index slice = slices.begin + first; slice < slices.end; slice += threads) open_slice(slice).sync();
  });
}

double PendingFolder::commit() {
  const Stopwatch stopwatch;
  if (output_.sync) {
    sync({0, slices_});
    record_.sync();
    sync_folder(partial_);
  }
  record_.check_written();
  // NFS keeps a removed file under another name for as long as it is open.
  progress_.close();
  ::unlink(progress_.name().c_str());
  keep_ = true;
  try {
    check_replaceable(output_);
    if (const int code = replace_folder(partial_, output_.path); code != 0) throw InputError(system_message(code));
  } catch (const InputError& error) {
    throw_cannot_rename(output_.path, error.what());
  }
  if (!output_.sync) return 0;
  sync_folder(folder_of(output_.path));
  return stopwatch.seconds();
}

}  // namespace ctrecon
