#include "io/volumes/pending_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/stopwatch.hpp"
#include "base/thread_pool.hpp"
#include "io/images/image.hpp"
#include "io/output_places.hpp"
#include "io/records_text.hpp"
#include "io/stored_values.hpp"
#include "io/text/text_file.hpp"
#include "plan/storage.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecord = "ctrecon.json";
constexpr std::string_view kSlicePrefix = "slice_";
constexpr std::string_view kSliceEnding = ".tif";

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
         (is_slice_name(name) || name == kRecord || is_litter(entry));
}

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error))
    entries.push_back(*entry);
  return entries;
}

void remove_slices(const fs::path& folder) {
  for (const fs::directory_entry& entry : entries_of(folder)) {
    if (has_own_name(entry) && entry.path().filename() != kRecord) ::unlink(entry.path().c_str());
  }
}

/// The record goes last, so that what an interruption leaves is still known for ctrecon's.
void remove_own(const fs::path& folder) {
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
    throw InputError(fmt::format("{} exists; choose another name, or replace it with --overwrite", name));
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
  check_holds_only_own(partial, true);
  std::optional<PosixFile> record = open_locked(partial / kRecord, output.path);
  if (!record) throw_is_being_written(output.path);
  remove_slices(partial);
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

}  // namespace

bool is_volume_folder(const fs::path& folder) {
  return Stored<bool>::from({}, [&] { return is_stack_record(read_text_file(folder / kRecord)); }).value == true;
}

PendingFolder::PendingFolder(Output output, const std::vector<fs::path>& inputs)
    : output_(resolved(std::move(output))),
      partial_(partial_path(output_.path)),
      record_(create_locked(output_, inputs)) {}

PendingFolder::~PendingFolder() {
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
  const std::size_t digits = std::max<std::size_t>(std::to_string(slices_ - 1).size(), 4);
  const fs::path path = partial_ / fmt::format("{}{:0{}}{}", kSlicePrefix, slice, digits, kSliceEnding);
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_cannot_write(path, errno);
  return {descriptor, path};
}

double PendingFolder::commit() {
  const Stopwatch stopwatch;
  if (output_.sync) {
    ThreadPool(kTransferThreads - 1).for_each(kTransferThreads, [&](Index first) {
      for (Index slice = first; slice < slices_; slice += kTransferThreads) open_slice(slice).sync();
    });
    record_.sync();
    sync_folder(partial_);
  }
  record_.check_written();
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
