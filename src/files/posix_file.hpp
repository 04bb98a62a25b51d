#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/box.hpp"

namespace ctrecon {

/// Returns the system's description of an errno value.
std::string system_message(int code);

/// The size of a page of the file cache. Writing part of a page makes the kernel read or clear the rest.
inline constexpr Index kPageBytes = 4096;

/// Throws Error for a write that failed with the errno value `code`.
[[noreturn]] void throw_cannot_write(const std::filesystem::path& name, int code);

/// Owns a file descriptor. Any thread may read or write at any time.
class PosixFile {
 public:
  /// Takes ownership of the descriptor. `name` is the path under which the file was opened.
  PosixFile(int descriptor, std::filesystem::path name) : descriptor_(descriptor), name_(std::move(name)) {}
  PosixFile(PosixFile&& other) noexcept;
  PosixFile& operator=(PosixFile&&) = delete;
  ~PosixFile() { close(); }

  void close();
  /// Keeps `other` open until this file is closed.
  void hold(PosixFile other) { held_ = std::make_unique<PosixFile>(std::move(other)); }

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& name() const { return name_; }
  Index size() const;
  /// Throws InputError if the file ends before the last requested byte, or cannot be read.
  void read(Index offset, Index bytes, void* to) const;
  void write(Index offset, Index bytes, const void* from) const;
  void resize(Index bytes) const;
  /// Allocates disk blocks if the file system supports that, without changing the file's size.
  void reserve(Index offset, Index bytes) const;
  /// Waits until the whole file is on the disk.
  void sync() const;
  /// Waits until this range is on the disk, but not for the rest of the file. The file must be open for both
  /// reading and writing.
  void sync(Index offset, Index bytes) const;
  /// Throws Error if an earlier write has failed. A network file system reports that only when a descriptor is
  /// closed, so this function closes a duplicate.
  void check_written() const;

 private:
  int descriptor_;
  std::filesystem::path name_;
  std::unique_ptr<PosixFile> held_;
};

/// Opens a file for reading. Throws InputError unless it is a regular file that can be read.
PosixFile open_input(const std::filesystem::path& path);

/// The position of a dense array in a file. The x index varies fastest.
struct RawArray {
  Index offset = 0;  ///< of the first element, in bytes
  Shape shape{};
  Index element_bytes = 0;

  /// Cuts `box` into the longest runs that are contiguous both in the file and in a dense copy of the box. For each
  /// run it calls transfer(offset in the file, length, offset in the box), all in bytes.
  void for_each_run(const Box& box, const std::function<void(Index, Index, Index)>& transfer) const;
  /// For read() and write(), the memory is a dense array that holds only `box`.
  void read(const PosixFile& file, const Box& box, void* to) const;
  void write(const PosixFile& file, const Box& box, const void* from) const;
  /// Waits until these z slices are on the disk.
  void sync(const PosixFile& file, Range slices) const;
};

}  // namespace ctrecon
