#include "files/posix_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <system_error>
#include <utility>

#include "ctrecon/errors.hpp"

namespace ctrecon {

static_assert(sizeof(off_t) == sizeof(Index), "files pass 4 GiB; build with _FILE_OFFSET_BITS=64");

std::string system_message(int code) { return std::generic_category().message(code); }

void throw_cannot_write(const std::filesystem::path& name, int code) {
  const bool full = code == ENOSPC || code == EDQUOT;
  throw Error(fmt::format("cannot write {}: {}{}", name.string(), system_message(code),
                          full ? "; the disk is full, so free some space or write to another one" : ""));
}

PosixFile::PosixFile(PosixFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      held_(std::move(other.held_)) {}

void PosixFile::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  held_.reset();
}

Index PosixFile::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) {
    throw Error(fmt::format("cannot tell the size of {}: {}", name_.string(), system_message(errno)));
  }
  return status.st_size;
}

void PosixFile::read(Index offset, Index bytes, void* to) const {
  for (Index done = 0; done < bytes;) {
    const Index count = ::pread(descriptor_, static_cast<std::byte*>(to) + done, bytes - done, offset + done);
    if (count > 0) {
      done += count;
    } else if (count == 0) {
      throw InputError(
          fmt::format("{} is truncated: it ends before byte {}; copy it again", name_.string(), offset + bytes));
    } else if (const int code = errno; code != EINTR) {
      throw InputError(fmt::format("cannot read {}: {}", name_.string(), system_message(code)));
    }
  }
}

void PosixFile::write(Index offset, Index bytes, const void* from) const {
  for (Index done = 0; done < bytes;) {
    const Index count =
        ::pwrite(descriptor_, static_cast<const std::byte*>(from) + done, bytes - done, offset + done);
    if (count > 0) {
      done += count;
    } else if (const int code = count == 0 ? ENOSPC : errno; code != EINTR) {
      throw_cannot_write(name_, code);
    }
  }
}

void PosixFile::resize(Index bytes) const {
  if (::ftruncate(descriptor_, bytes) != 0) throw_cannot_write(name_, errno);
}

void PosixFile::reserve(Index offset, Index bytes) const {
  if (::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, offset, bytes) != 0 && (errno == ENOSPC || errno == EDQUOT))
    throw_cannot_write(name_, errno);
}

void PosixFile::sync() const {
  if (::fsync(descriptor_) != 0 && errno != EINVAL) throw_cannot_write(name_, errno);
}

void PosixFile::sync(Index offset, Index bytes) const {
  // On Linux, msync acts as an fdatasync of a range, even if the range was written with pwrite. sync_file_range
  // would neither commit the file's metadata nor flush the disk's own cache.
  const Index start = offset - offset % ::sysconf(_SC_PAGESIZE);
  const Index length = offset + bytes - start;
  void* const address = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, start);
  if (address == MAP_FAILED) return sync();
  const int code = ::msync(address, length, MS_SYNC) == 0 ? 0 : errno;
  ::munmap(address, length);
  if (code != 0 && code != EINVAL) throw_cannot_write(name_, code);
}

void PosixFile::check_written() const {
  if (const int copy = ::dup(descriptor_); copy >= 0 && ::close(copy) != 0) throw_cannot_write(name_, errno);
}

PosixFile open_input(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (const int code = errno; descriptor < 0) {
    throw InputError(
        fmt::format("cannot open {}: {}; check its name and permissions", path.string(), system_message(code)));
  }
  PosixFile file(descriptor, path);
  if (struct stat status{}; ::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    throw InputError(fmt::format("{} is a directory, a pipe or a device; name an ordinary file", path.string()));
  }
  ::fcntl(descriptor, F_SETFL, 0);
  return file;
}

void RawArray::for_each_run(const Box& box, const std::function<void(Index, Index, Index)>& transfer) const {
  if (box.count() == 0) return;
  const Box all = whole(shape);
  const Index lines = box.x == all.x ? box.y.size() : 1;
  const Index planes = box.x == all.x && box.y == all.y ? box.z.size() : 1;
  const Index bytes = box.x.size() * lines * planes * element_bytes;
  for (Index z = box.z.begin; z < box.z.end; z += planes) {
    for (Index y = box.y.begin; y < box.y.end; y += lines) {
      transfer(offset + all.offset(box.x.begin, y, z) * element_bytes, bytes,
               box.offset(box.x.begin, y, z) * element_bytes);
    }
  }
}

void RawArray::read(const PosixFile& file, const Box& box, void* to) const {
  for_each_run(box, [&](Index in_file, Index bytes, Index in_box) {
    file.read(in_file, bytes, static_cast<std::byte*>(to) + in_box);
  });
}

void RawArray::sync(const PosixFile& file, Range slices) const {
  const Index slice_bytes = shape[1] * shape[2] * element_bytes;
  file.sync(offset + slices.begin * slice_bytes, slices.size() * slice_bytes);
}

void RawArray::write(const PosixFile& file, const Box& box, const void* from) const {
  for_each_run(box, [&](Index in_file, Index bytes, Index in_box) {
    file.write(in_file, bytes, static_cast<const std::byte*>(from) + in_box);
  });
}

}  // namespace ctrecon
