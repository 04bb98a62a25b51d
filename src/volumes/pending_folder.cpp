#include "volumes/pending_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>

#include "base/if_readable.hpp"
#include "base/stopwatch.hpp"
#include "base/thread_pool.hpp"
#include "files/output_places.hpp"
#include "files/permissions.hpp"
#include "files/text_file.hpp"
#include "options/messages.hpp"
#include "plan/storage.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kProgressName = "ctrecon.progress";

/// Returns true for the files that file managers leave in any folder that they show.
bool is_litter(const fs::directory_entry& entry) {
  return entry.path().filename() == ".DS_Store" || entry.path().filename() == "Thumbs.db";
}

enum class EntryKind {
  bookkeeping,  ///< the metadata file or the progress file
  own_file,
  own_folder,
  litter,
  foreign
};

/// Judges an entry by its type and by `name`, which is relative to the top of the folder. A symbolic link is
/// foreign.
EntryKind kind_of(const FolderLayout& layout, const fs::directory_entry& entry, const std::string& name) {
  std::error_code ignored;
  const fs::file_status status = entry.symlink_status(ignored);
  if (fs::is_directory(status) && layout.is_own_name(name + "/")) return EntryKind::own_folder;
  if (!fs::is_regular_file(status)) return EntryKind::foreign;
  if (name == layout.metadata_name || name == kProgressName) return EntryKind::bookkeeping;
  if (is_litter(entry)) return EntryKind::litter;
  return layout.is_own_name(name) ? EntryKind::own_file : EntryKind::foreign;
}

/// Deletes the format's files and subfolders under `top / subfolder`, except the metadata and the progress file.
void remove_voxel_files(const FolderLayout& layout, const fs::path& top, const fs::path& subfolder = {}) {
  for (const fs::directory_entry& entry : entries_of(top / subfolder)) {
    const fs::path name = subfolder / entry.path().filename();
    switch (kind_of(layout, entry, name.string())) {
      case EntryKind::own_file:
      case EntryKind::litter: ::unlink(entry.path().c_str()); break;
      case EntryKind::own_folder:
        remove_voxel_files(layout, top, name);
        ::rmdir(entry.path().c_str());
        break;
      case EntryKind::bookkeeping:
      case EntryKind::foreign: break;
    }
  }
}

/// Deletes the metadata last, so that a later run still recognizes a folder whose removal was interrupted.
void remove_own_folder(const FolderLayout& layout, const fs::path& folder) {
  ::unlink((folder / kProgressName).c_str());
  remove_voxel_files(layout, folder);
  ::unlink((folder / layout.metadata_name).c_str());
  ::rmdir(folder.c_str());
}

/// Returns the relative name of an entry under `top / subfolder` that ctrecon did not write, or an empty path. The
/// files of a partial folder count by their names alone, because they may not have their headers yet.
fs::path find_foreign(const FolderLayout& layout, const fs::path& top, bool is_partial,
                      const fs::path& subfolder = {}) {
  for (const fs::directory_entry& entry : entries_of(top / subfolder)) {
    fs::path name = subfolder / entry.path().filename();
    switch (kind_of(layout, entry, name.string())) {
      case EntryKind::foreign: return name;
      case EntryKind::own_file:
        if (!is_partial && layout.has_own_contents != nullptr && !layout.has_own_contents(entry.path()))
          return name;
        break;
      case EntryKind::own_folder:
        if (fs::path inner = find_foreign(layout, top, is_partial, name); !inner.empty()) return inner;
        break;
      case EntryKind::bookkeeping:
      case EntryKind::litter: break;
    }
  }
  return {};
}

/// Throws InputError unless the folder is writable and holds only what ctrecon wrote. The metadata file of a
/// partial folder may still be empty.
void check_holds_only_own(const FolderLayout& layout, const fs::path& folder, bool is_partial) {
  if (::access(folder.c_str(), R_OK | W_OK | X_OK) != 0) {
    throw InputError(
        fmt::format("cannot write in the folder {}: {}; name another", folder.string(), system_message(errno)));
  }
  if (std::ranges::all_of(entries_of(folder), is_litter)) return;
  std::error_code ignored;
  if (!layout.is_volume(folder) && !(is_partial && fs::file_size(folder / layout.metadata_name, ignored) == 0)) {
    throw InputError(
        fmt::format("the folder {} holds files, and ctrecon did not write it, so it is never replaced; "
                    "name a new or an empty one",
                    folder.string()));
  }
  if (const fs::path foreign = find_foreign(layout, folder, is_partial); !foreign.empty()) {
    throw InputError(
        fmt::format("the folder {} also holds {}, which ctrecon did not write; move that away, or name "
                    "another folder",
                    folder.string(), foreign.string()));
  }
}

/// Throws InputError unless the output's name is free, or belongs to a folder that may be replaced.
void check_replaceable(const FolderLayout& layout, const Output& output) {
  const std::string name = output.path.string();
  struct stat own {};
  if (::lstat(name.c_str(), &own) != 0) return;
  if (!S_ISDIR(own.st_mode)) throw InputError(fmt::format("{} exists and is no folder; choose another name", name));
  check_holds_only_own(layout, output.path, /*is_partial=*/false);
  std::error_code ignored;
  if (!output.overwrite && layout.is_volume(output.path))
    throw InputError(format_message("{} exists; choose another name, or replace it with `overwrite`", name));
  if (struct stat parent{}; fs::equivalent(name, ".", ignored) ||
                            (::stat((output.path / "..").c_str(), &parent) == 0 && parent.st_dev != own.st_dev)) {
    throw InputError(
        fmt::format("{} is the working directory or a mount point, which cannot be replaced whole; name "
                    "a new folder in it",
                    name));
  }
}

Output with_real_folder_path(Output output) {
  output.path = real_folder_path(output.path);
  return output;
}

/// Creates the partial folder unless an earlier run left it, and opens it.
PosixFile open_partial(const FolderLayout& layout, const Output& output, const std::vector<fs::path>& inputs,
                       const fs::path& partial) {
  for (const fs::path& input : inputs) {
    std::error_code ignored;
    const fs::path folder = fs::canonical(input, ignored).parent_path();
    if (fs::equivalent(folder, output.path, ignored) || fs::equivalent(folder, partial, ignored))
      throw_would_destroy(output.path, input);
  }
  // A shard leaves this check to the last one, which may be replacing the output at this moment.
  if (partial == partial_path(output.path)) check_replaceable(layout, output);
  const bool replaces = ::access(output.path.c_str(), F_OK) == 0;
  if (::mkdir(partial.c_str(), replaces ? 0700 : 0777) != 0 && errno != EEXIST) {
    if (!replaces) throw_cannot_create(output.path, errno);
    throw InputError(fmt::format(
        "cannot replace the folder {} whole, as {} cannot be made beside it: {}; name a new folder in it",
        output.path.string(), partial.string(), system_message(errno)));
  }
  if (std::error_code ignored; !fs::is_directory(fs::symlink_status(partial, ignored)))
    throw_cannot_create(output.path, EEXIST);
  const int descriptor = ::open(partial.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0) throw_cannot_create(output.path, errno);
  return {descriptor, partial};
}

/// Returns the metadata file of the partial folder, locked.
PosixFile lock_metadata(const FolderLayout& layout, const Output& output, const PosixFile& folder) {
  const fs::path& partial = folder.name();
  try {
    check_holds_only_own(layout, partial, /*is_partial=*/true);
  } catch (const InputError&) {
    // A folder that another process is filling can fail the check, as when its metadata is half written.
    if (is_locked(partial / layout.metadata_name)) throw_is_being_written(output.path);
    throw;
  }
  std::optional<PosixFile> metadata =
      open_locked(partial / layout.metadata_name, output.path, Leftover::keep, output.path / layout.metadata_name);
  if (!metadata) throw_is_being_written(output.path);
  check_has_its_name(folder);
  if (metadata->size() == 0) ::unlink((partial / kProgressName).c_str());
  copy_permissions(output.path, folder, OwnerAccess::full);
  return *std::move(metadata);
}

PosixFile open_shared_metadata(const FolderLayout& layout, const Output& output, const PosixFile& folder) {
  const fs::path model = output.path / layout.metadata_name;
  const int descriptor = ::openat(folder.descriptor(), model.filename().c_str(),
                                  O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, creation_mode(model));
  if (descriptor < 0) throw_cannot_create(output.path, errno);
  PosixFile metadata(descriptor, folder.name() / layout.metadata_name);
  copy_permissions(model, metadata, OwnerAccess::full);
  copy_permissions(output.path, folder, OwnerAccess::full);
  return metadata;
}

/// Renames a folder, and removes the volume that had the new name. Returns 0 or an errno value.
int replace_folder(const FolderLayout& layout, const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return 0;
  if (errno != ENOTEMPTY && errno != EEXIST) return errno;
  // The old folder moves to a unique name. Swapping the two would leave it under the partial name, where a new
  // writer could find it.
  std::string old = to.string() + ".old-XXXXXX";
  if (::mkdtemp(old.data()) == nullptr) return errno;
  const int code = ::rename(to.c_str(), old.c_str()) == 0 && ::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
  if (code == 0) {
    remove_own_folder(layout, old);
  } else if (::rmdir(old.c_str()) != 0) {
    ::rename(old.c_str(), to.c_str());
  }
  return code;
}

}  // namespace

bool FolderLayout::is_volume(const fs::path& folder) const {
  if (is_finished_volume != nullptr && is_finished_volume(folder)) return true;
  return if_readable([&] { return is_own_metadata(read_text_file(folder / metadata_name)); }) == true;
}

fs::path without_last_slash(fs::path path) {
  while (!path.has_filename() && path.has_relative_path()) path = path.parent_path();
  return path;
}

fs::path real_folder_path(const fs::path& output) {
  fs::path path = without_last_slash(output);
  std::error_code error;
  if (fs::is_symlink(path, error) || path.filename() == "." || path.filename() == "..") {
    if (fs::path target = fs::canonical(path, error); !error) return target;
  }
  return path;
}

void remove_shared_folder(const FolderLayout& layout, const fs::path& folder) {
  if (std::error_code ignored; !fs::is_directory(fs::symlink_status(folder, ignored))) return;
  // The folder first loses its name, so that a shard that starts just now makes a new one.
  const fs::path old = folder.string() + ".old";
  const bool is_old = folder.extension() == ".old";
  if (is_old || ::rename(folder.c_str(), old.c_str()) == 0) remove_own_folder(layout, is_old ? folder : old);
}

fs::path folder_progress_path(const fs::path& output) {
  return partial_path(without_last_slash(output)) / kProgressName;
}

PendingFolder::PendingFolder(const FolderLayout& layout, Output output, const std::vector<fs::path>& inputs,
                             const fs::path& shared)
    : layout_(layout),
      output_(with_real_folder_path(std::move(output))),
      is_shared_(!shared.empty()),
      partial_(is_shared_ ? shared : partial_path(output_.path)),
      folder_(open_partial(layout_, output_, inputs, partial_)),
      metadata_(is_shared_ ? open_shared_metadata(layout_, output_, folder_)
                           : lock_metadata(layout_, output_, folder_)),
      progress_(is_shared_ ? PosixFile(-1, partial_ / kProgressName) : open(kProgressName)) {}

PendingFolder::~PendingFolder() {
  progress_.close();
  if (!keep_ && has_its_name(metadata_)) remove_own_folder(layout_, partial_);
}

void PendingFolder::check_is_own() const {
  if (!has_its_name(metadata_)) throw_was_replaced(partial_);
}

void PendingFolder::check_space(Index bytes) const { check_free_space(metadata_, bytes, output_.path); }

void PendingFolder::write_metadata(const std::string& text, Index largest_file_bytes) {
  check_file_size_limit(std::max(largest_file_bytes, std::ssize(text)), output_.path);
  // Blanks cover the rest of a longer text, so that the file is valid without a second call to shorten it.
  std::string padded = text;
  if (!text.empty()) padded.resize(std::max(std::ssize(text), metadata_.size()), ' ');
  metadata_.write(0, std::ssize(padded), padded.data());
}

PosixFile PendingFolder::open_with(int flags, const fs::path& name) const {
  const int descriptor =
      ::openat(folder_.descriptor(), name.c_str(), flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0666);
  const int code = errno;
  PosixFile file(descriptor, partial_ / name);
  // The folder's descriptor never leads into a new folder of the same name. This check is for a folder that was
  // only emptied, and in which another job may have started.
  check_is_own();
  if (descriptor < 0 && code == ENOENT) throw_was_replaced(file.name());
  if (descriptor < 0) throw_cannot_write(file.name(), code);
  return file;
}

PosixFile PendingFolder::reopen(const fs::path& name) const { return open_with(0, name); }

PosixFile PendingFolder::open(const fs::path& name) const {
  check_is_own();
  fs::path subfolder;
  for (const fs::path& part : name.parent_path()) {
    subfolder /= part;
    if (::mkdirat(folder_.descriptor(), subfolder.c_str(), 0777) != 0 && errno != EEXIST)
      throw_cannot_write(partial_ / subfolder, errno);
  }
  return open_with(O_CREAT, name);
}

void PendingFolder::claim_space(const fs::path& name, Index bytes) const {
  const PosixFile file = open(name);
  const bool replaces = ::access((output_.path / name).c_str(), F_OK) == 0;
  copy_permissions(output_.path / (replaces ? name : fs::path(layout_.metadata_name)), file, OwnerAccess::full);
  ctrecon::claim_space(file, bytes, output_.path);
}

void PendingFolder::remove(const fs::path& name) const { ::unlinkat(folder_.descriptor(), name.c_str(), 0); }

void PendingFolder::clear() {
  if (is_shared_) return;
  check_is_own();
  if (keep_.exchange(false)) progress_.resize(0);
  remove_voxel_files(layout_, partial_);
  metadata_.resize(0);
}

void PendingFolder::sync_layout() const {
  metadata_.sync();
  if (!is_shared_) progress_.sync();
  sync_folder(partial_);
  sync_folder(folder_of(partial_));
}

void PendingFolder::sync(const std::vector<fs::path>& names) const {
  if (names.empty()) return;
  const Index threads = std::min(kTransferThreads, std::ssize(names));
  ThreadPool(threads - 1).for_each(threads, [&](Index first) {
    for (Index i = first; i < std::ssize(names); i += threads) reopen(names[i]).sync();
  });
  std::set<fs::path> subfolders;
  for (const fs::path& name : names) {
    for (fs::path parent = name.parent_path(); parent.has_filename(); parent = parent.parent_path())
      subfolders.insert(parent);
  }
  for (const fs::path& subfolder : subfolders) sync_folder(partial_ / subfolder);
  // A subfolder may have been created since sync_layout().
  if (!subfolders.empty()) sync_folder(partial_);
}

double PendingFolder::commit(const std::vector<fs::path>& names, const std::vector<fs::path>& work_files) {
  const Stopwatch stopwatch;
  if (output_.sync) {
    sync(names);
    metadata_.sync();
    sync_folder(partial_);
  }
  metadata_.check_written();
  check_is_own();
  // The progress file is closed first, because NFS keeps a removed file under another name while it is open.
  progress_.close();
  remove(kProgressName);
  keep_ = true;
  try {
    check_replaceable(layout_, output_);
    check_is_own();  // Reading the old folder may have taken long.
    if (const int code = replace_folder(layout_, partial_, output_.path); code != 0)
      throw InputError(system_message(code));
  } catch (const InputError& error) {
    throw_cannot_rename(output_.path, error.what());
  }
  for (const fs::path& name : work_files) remove(name);
  if (layout_.is_finished_volume != nullptr) {
    metadata_.close();
    remove(layout_.metadata_name);
  }
  if (!output_.sync) return 0;
  sync_folder(folder_of(output_.path));
  return stopwatch.seconds();
}

}  // namespace ctrecon
