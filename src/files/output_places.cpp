#include "files/output_places.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/permissions.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

/// Returns the lock that a writer takes. It covers one byte far past the end of any file, because locks on SMB are
/// mandatory, and a lock on the contents would forbid reading and writing them through any other descriptor. It
/// overlaps a lock on the whole file, which earlier releases take.
struct flock writer_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = off_t{1} << 62;
  lock.l_len = 1;
  return lock;
}

/// Returns false if the file is locked already. A file system without locks counts as success.
bool try_lock(const PosixFile& file) {
  struct flock lock = writer_lock();
  return ::fcntl(file.descriptor(), F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

[[noreturn]] void throw_no_space(const fs::path& output, Index bytes, const std::string& reason) {
  throw InputError(fmt::format("{} needs {} of disk space, but {}; free some, write elsewhere or make it smaller",
                               output.string(), format_bytes(bytes), reason));
}

}  // namespace

fs::path partial_path(const fs::path& output) { return output.string() + ".partial"; }

fs::path work_path(const fs::path& output, const std::string& kind) {
  return partial_path(output.has_filename() ? output : output.parent_path()).string() + "." + kind;
}

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error))
    entries.push_back(*entry);
  return entries;
}

fs::path folder_of(const fs::path& path) {
  const fs::path parent = (path.has_filename() ? path : path.parent_path()).parent_path();
  return parent.empty() ? "." : parent;
}

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) ||
         (a.has_filename() && a.filename() == b.filename() && fs::equivalent(folder_of(a), folder_of(b), ignored));
}

bool is_locked(const fs::path& path) {
  const PosixFile file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), path);
  struct flock lock = writer_lock();
  return ::fcntl(file.descriptor(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool has_its_name(const PosixFile& file) {
  struct stat held {};
  struct stat named {};
  return ::fstat(file.descriptor(), &held) == 0 && ::lstat(file.name().c_str(), &named) == 0 &&
         named.st_ino == held.st_ino;
}

void check_has_its_name(const PosixFile& file) {
  if (!has_its_name(file)) throw_was_replaced(file.name());
}

std::optional<PosixFile> open_locked(const fs::path& path, const fs::path& output, Leftover leftover,
                                     const fs::path& model) {
  constexpr int kAttempts = 16;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    // The lock is held by a separate descriptor that is never mapped. A mapping would keep the lock alive, and a
    // GPU driver can keep the mappings of a killed process for a while after the process has ended.
    PosixFile lock(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, creation_mode(model)), path);
    if (lock.descriptor() < 0) throw_cannot_create(output, errno);
    if (!try_lock(lock)) break;
    const int descriptor = ::open(path.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0 && errno != ENOENT) throw_cannot_create(output, errno);
    PosixFile file(descriptor, path);

    // Between open and lock, the previous holder may have renamed or removed the file.
    if (!has_its_name(lock) || !has_its_name(file)) continue;
    file.hold(std::move(lock));
    struct stat held {};
    if (::fstat(descriptor, &held) != 0) throw_cannot_create(output, errno);
    if (!S_ISREG(held.st_mode)) throw_cannot_create(output, EEXIST);
    if ((held.st_size == 0 || leftover == Leftover::keep) && held.st_nlink <= 1) {
      copy_permissions(model, file, OwnerAccess::full);
      return file;
    }
    // A leftover file is unlinked instead of truncated, because it may be hard-linked to a file that must survive.
    if (::unlink(path.c_str()) != 0) throw_cannot_create(output, errno);
  }
  return std::nullopt;
}

void check_free_space(const PosixFile& on_that_disk, Index bytes, const fs::path& output) {
  // Some network and user-space file systems report no blocks at all.
  struct statfs disk {};
  if (::fstatfs(on_that_disk.descriptor(), &disk) != 0 || disk.f_blocks == 0) return;
  const std::uint64_t available = disk.f_bavail * (disk.f_frsize > 0 ? disk.f_frsize : disk.f_bsize);
  if (available < static_cast<std::uint64_t>(bytes))
    throw_no_space(output, bytes, fmt::format("{} is free", format_bytes(static_cast<Index>(available))));
}

void check_file_size_limit(Index bytes, const fs::path& output) {
  // Writing past this limit would end the process with SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes))
    throw_no_space(output, bytes,
                   fmt::format("ulimit -f allows {}", format_bytes(static_cast<Index>(limit.rlim_cur))));
}

void claim_space(const PosixFile& file, Index bytes, const fs::path& output) {
  if (::ftruncate(file.descriptor(), bytes) != 0) throw_refused_by_disk(output, bytes, errno);
  // On tmpfs, fallocate would touch every page, which takes as long as writing the file.
  if (struct statfs disk{}; ::fstatfs(file.descriptor(), &disk) == 0 && disk.f_type == TMPFS_MAGIC) return;
  if (::fallocate(file.descriptor(), 0, 0, bytes) == 0) return;
  // Other errors mean that the file system cannot allocate ahead. Then check_free_space() is the only safeguard.
  if (const int code = errno; code == ENOSPC || code == EDQUOT || code == EFBIG)
    throw_refused_by_disk(output, bytes, code);
}

void sync_folder(const fs::path& path) {
  const PosixFile folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path);
  if (folder.descriptor() >= 0) ::fsync(folder.descriptor());
}

void throw_cannot_create(const fs::path& output, int code) {
  std::error_code unknown;
  if (code == ENOENT && !fs::is_directory(folder_of(output), unknown)) {
    throw InputError(fmt::format("cannot write {}: the directory {} does not exist; create it first",
                                 output.string(), folder_of(output).string()));
  }
  throw InputError(fmt::format("cannot write {}: creating {} failed: {}; choose another place for the output",
                               output.string(), partial_path(output).string(), system_message(code)));
}

void throw_refused_by_disk(const fs::path& output, Index bytes, int code) {
  throw_no_space(output, bytes, fmt::format("the file system refuses it ({})", system_message(code)));
}

void throw_would_destroy(const fs::path& output, const fs::path& input) {
  throw InputError(fmt::format("writing {} would destroy the input {}; choose another name for the output",
                               output.string(), input.string()));
}

void throw_is_being_written(const fs::path& output) {
  throw BeingWritten(fmt::format(
      "another process is writing {}; wait for it, or choose another name for the output", output.string()));
}

void throw_was_replaced(const fs::path& work) {
  throw Error(fmt::format(
      "{} was removed or replaced while it was in use; run the job again, and only once at a time", work.string()));
}

void throw_cannot_rename(const fs::path& output, const std::string& reason, const fs::path& work) {
  throw Error(fmt::format("cannot name the result {}: {}; it is complete, so rename {} yourself", output.string(),
                          reason, (work.empty() ? partial_path(output) : work).string()));
}

}  // namespace ctrecon
