#pragma once

// What outputs of one file and of a folder share: names, locks and disk space. `output` is the name for messages.

#include <filesystem>
#include <optional>
#include <vector>

#include "ctrecon/errors.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Where an output lives until it is complete.
std::filesystem::path partial_path(const std::filesystem::path& output);

/// OUTPUT.partial.KIND, for work that is not the output itself.
std::filesystem::path work_path(const std::filesystem::path& output, const std::string& kind);

/// As many as can be read.
std::vector<std::filesystem::directory_entry> entries_of(const std::filesystem::path& folder);

/// The one that holds it.
std::filesystem::path folder_of(const std::filesystem::path& path);

/// Both names lead to one file, or will once it exists.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// What becomes of the file that an earlier run left.
enum class Leftover { discard, keep };

/// Opens or creates a file, and locks it. The kernel drops the lock with the process, so a dead writer blocks
/// nobody. Nothing if another process holds it. A file system without locks leaves the file unguarded.
std::optional<PosixFile> open_locked(const std::filesystem::path& path, const std::filesystem::path& output,
                                     Leftover leftover = Leftover::discard);

/// By open_locked, in any process.
bool is_locked(const std::filesystem::path& path);

/// Whether its name still leads to it.
bool has_its_name(const PosixFile& file);

/// Another process holds the output's lock.
class BeingWritten : public InputError {
 public:
  using InputError::InputError;
};

// These throw InputError if the bytes cannot be had.

void check_free_space(const PosixFile& on_that_disk, Index bytes, const std::filesystem::path& output);
void check_file_size_limit(Index bytes, const std::filesystem::path& output);
/// Gives the file that size, and its disk blocks where the file system can.
void claim_space(const PosixFile& file, Index bytes, const std::filesystem::path& output);

/// Makes the names in it durable, where the folder can be opened and synced.
void sync_folder(const std::filesystem::path& path);

[[noreturn]] void throw_cannot_create(const std::filesystem::path& output, int code);
[[noreturn]] void throw_refused_by_disk(const std::filesystem::path& output, Index bytes, int code);
[[noreturn]] void throw_would_destroy(const std::filesystem::path& output, const std::filesystem::path& input);
[[noreturn]] void throw_is_being_written(const std::filesystem::path& output);
[[noreturn]] void throw_cannot_rename(const std::filesystem::path& output, const std::string& reason);

}  // namespace ctrecon
