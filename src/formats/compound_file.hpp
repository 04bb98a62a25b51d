#pragma once

// Reads OLE compound files, which Microsoft specifies as MS-CFB, in versions 3 and 4. Such a file is a small file
// system: a directory names the streams, and an allocation table chains the sectors of each stream.
//
// The two libraries that distributions carry, libgsf and libolecf, are under the LGPL, and read a stream through a
// position that one thread moves. A scan needs many threads to read bands of rows at once. This reader therefore
// turns every chain into a short list of extents when it opens the file, after which a read is a plain pread().

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Any thread may call any function of an open file at any time.
class CompoundFile {
 public:
  /// Copies `bytes` bytes from `offset` in the file to `to`.
  using ReadBytes = std::function<void(Index offset, Index bytes, void* to)>;

  struct Stream {
    /// A contiguous part of the stream. It ends where the next part begins in the stream.
    struct Extent {
      Index in_stream;
      Index in_file;
    };

    Index size = 0;
    std::vector<Extent> extents{};
  };

  /// The key is the directory entry of the storage that holds an entry, and that entry's name in lower case.
  using Directory = std::map<std::pair<Index, std::string>, std::pair<Index, Stream>>;

  /// Reads the directory, and checks the chain of every stream. Throws InputError if the file is no compound file,
  /// or is damaged or truncated. The time and the memory grow at most in proportion to `size`.
  CompoundFile(std::string name, Index size, ReadBytes read);
  static std::shared_ptr<const CompoundFile> open(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  /// Finds a stream by a path such as "ImageInfo/Angles", without regard to case. Returns null if the stream is
  /// missing or empty.
  const Stream* find(std::string_view path) const;
  /// Reads a range of bytes, which must lie within the stream.
  void read(const Stream& stream, Index offset, Index bytes, void* to) const;

 private:
  std::string name_;
  ReadBytes read_;
  Directory directory_;
};

}  // namespace ctrecon
