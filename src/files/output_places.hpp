#pragma once

// Names, locks and disk space for outputs, whether they are single files or folders. Where a function takes
// `output` beside a file, that path is used only in messages.

#include <filesystem>
#include <optional>
#include <vector>

#include "ctrecon/errors.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Returns OUTPUT.partial, the name that an output has until it is complete.
std::filesystem::path partial_path(const std::filesystem::path& output);

/// Returns OUTPUT.partial.KIND, the name of a working file that belongs to the output, such as a shard's slices.
std::filesystem::path work_path(const std::filesystem::path& output, const std::string& kind);

/// Lists a folder. An error ends the list early and is not reported.
std::vector<std::filesystem::directory_entry> entries_of(const std::filesystem::path& folder);

/// Returns the folder that contains `path`, or "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

/// Returns true if both paths lead to the same file, or will do so once the file exists.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// Says what to do with a partial file that an earlier run left behind.
enum class Leftover { discard, keep };

/// Opens or creates a file, and locks it. Returns nothing if another process holds the lock. The kernel releases
/// the lock when a process ends, so a dead writer blocks nobody. On a file system without locks, the file is
/// returned unlocked. If `model` exists, the file takes its permissions, but stays writable for its owner.
std::optional<PosixFile> open_locked(const std::filesystem::path& path, const std::filesystem::path& output,
                                     Leftover leftover = Leftover::discard,
                                     const std::filesystem::path& model = {});

/// Returns true if any process holds the lock that open_locked() takes on the file.
bool is_locked(const std::filesystem::path& path);

/// Returns false if the open file has been renamed, removed or replaced.
bool has_its_name(const PosixFile& file);
/// Throws Error unless has_its_name(). The name may then belong to the work of another job.
void check_has_its_name(const PosixFile& file);

/// Thrown when another process holds the output's lock.
class BeingWritten : public InputError {
 public:
  using InputError::InputError;
};

// The next three functions throw InputError if there is no room for a file of `bytes`.

void check_free_space(const PosixFile& on_that_disk, Index bytes, const std::filesystem::path& output);
void check_file_size_limit(Index bytes, const std::filesystem::path& output);
/// Sets the file's size, and allocates its disk blocks if the file system supports that.
void claim_space(const PosixFile& file, Index bytes, const std::filesystem::path& output);

/// Flushes a folder's entries to the disk, so that new names survive a power cut. Failures are ignored, because not
/// every folder can be opened and synced.
void sync_folder(const std::filesystem::path& path);

[[noreturn]] void throw_cannot_create(const std::filesystem::path& output, int code);
[[noreturn]] void throw_refused_by_disk(const std::filesystem::path& output, Index bytes, int code);
[[noreturn]] void throw_would_destroy(const std::filesystem::path& output, const std::filesystem::path& input);
[[noreturn]] void throw_is_being_written(const std::filesystem::path& output);
[[noreturn]] void throw_was_replaced(const std::filesystem::path& work);
/// `work` is the name that the result still has, if that is not partial_path().
[[noreturn]] void throw_cannot_rename(const std::filesystem::path& output, const std::string& reason,
                                      const std::filesystem::path& work = {});

}  // namespace ctrecon
