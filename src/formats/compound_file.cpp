#include "formats/compound_file.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>

#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "files/posix_file.hpp"
#include "files/text_file.hpp"
#include "plan/storage.hpp"

namespace ctrecon {
namespace {
namespace cfb {

using Stream = CompoundFile::Stream;

static_assert(std::endian::native == std::endian::little, "the structures below are read as they are stored");

constexpr std::uint64_t kSignature = 0xe11ab1a1e011cfd0;
/// Higher numbers do not name sectors or directory entries. They mark the end of a chain, a free sector and so on.
constexpr std::uint32_t kLastNumber = 0xfffffffa;
constexpr Index kMiniSectorBytes = 64;
/// Smaller streams lie in the mini stream, which is itself an ordinary stream.
constexpr Index kMiniStreamCutoff = 4096;
constexpr Index kMostEntries = Index{1} << 21;

struct Header {
  std::uint64_t signature;
  std::array<char, 22> unused;
  std::uint16_t sector_shift;
  std::uint16_t mini_sector_shift;
  std::array<char, 10> also_unused;
  std::uint32_t fat_sectors;
  std::uint32_t first_directory_sector;
  std::uint32_t transaction;
  std::uint32_t mini_stream_cutoff;
  std::uint32_t first_mini_fat_sector;
  std::uint32_t mini_fat_sectors;
  std::uint32_t first_difat_sector;
  std::uint32_t difat_sectors;
  std::array<std::uint32_t, 109> difat;
};
static_assert(sizeof(Header) == 512);

/// The entries of one storage form a binary tree, whose top is the storage's `child`.
struct Entry {
  enum class Type : std::uint8_t { storage = 1, stream = 2, root = 5 };

  std::array<char16_t, 32> name;
  std::uint16_t name_bytes;
  Type type;
  std::uint8_t color;
  std::uint32_t left;
  std::uint32_t right;
  std::uint32_t child;
  std::array<char, 36> unused;
  std::uint32_t first_sector;
  std::uint64_t size;
};
constexpr Index kEntryBytes = sizeof(Entry);
static_assert(kEntryBytes == 128);

/// Returns the entry's name, with a question mark for each character that is not printable ASCII.
std::string name_in(const Entry& entry) {
  std::string name;
  for (const char16_t letter : entry.name) {
    if (letter == 0 || 2 * name.size() >= entry.name_bytes) break;
    name += letter >= ' ' && letter < 0x7f ? static_cast<char>(letter) : '?';
  }
  return name;
}

/// An allocation table, which is the FAT or the mini FAT.
struct Table {
  Index sector_bytes = 0;
  /// For each sector, the next sector of its chain.
  std::vector<std::uint32_t> next{};
  /// A sector belongs to one chain only, and only once. Checking that finds every loop, and bounds the work.
  std::vector<bool> is_taken{};
};

std::vector<Stream::Extent>::const_iterator extent_at(const Stream& stream, Index offset) {
  return std::ranges::upper_bound(stream.extents, offset, {}, &Stream::Extent::in_stream) - 1;
}

void read_stream(const CompoundFile::ReadBytes& read, const Stream& stream, Index offset, Index bytes, void* to) {
  const Index end = offset + bytes;
  for (Index at = offset; at < end;) {
    const auto extent = extent_at(stream, at);
    const Index stop = extent + 1 == stream.extents.end() ? end : std::min(end, extent[1].in_stream);
    read(extent->in_file + at - extent->in_stream, stop - at, static_cast<std::byte*>(to) + (at - offset));
    at = stop;
  }
}

/// Follows all the chains of a file. The tables are needed only for that, and go with this object.
class Parser {
 public:
  Parser(const std::string& name, Index size, const CompoundFile::ReadBytes& read)
      : name_(name), size_(size), read_(read) {
    read_header();
    read_fat();
  }

  CompoundFile::Directory read_directory() {
    entries_ = chain(fat_, header_.first_directory_sector, std::nullopt, "the directory");
    is_listed_.resize(std::min(entries_.size / kEntryBytes, kMostEntries));
    const Entry root = take_entry(0);
    if (root.type != Entry::Type::root) damaged("its directory has no root");
    read_mini_fat(root);

    CompoundFile::Directory directory;
    // Each pair is a storage, and one of its entries that is still to be read.
    std::vector<std::pair<Index, std::uint32_t>> waiting{{0, root.child}};
    while (!waiting.empty()) {
      const auto [storage, number] = waiting.back();
      waiting.pop_back();
      if (number > kLastNumber) continue;
      const Entry entry = take_entry(number);
      const std::string name = name_in(entry);
      waiting.insert(waiting.end(), {{storage, entry.left}, {storage, entry.right}});
      Stream stream;
      if (entry.type == Entry::Type::storage) waiting.emplace_back(number, entry.child);
      if (const Index size = size_in(entry); entry.type == Entry::Type::stream && size > 0)
        stream = chain(size < kMiniStreamCutoff ? mini_fat_ : fat_, entry.first_sector, size, "the stream " + name);
      directory.try_emplace({storage, lower_case(name)}, number, std::move(stream));
    }
    return directory;
  }

 private:
  [[noreturn]] void damaged(const std::string& cause) const {
    throw InputError(fmt::format("{} is damaged: {}; copy it again from the scanner", name_, cause));
  }

  void require_in_file(Index end, std::string_view what) const {
    if (end <= size_) return;
    throw InputError(fmt::format("{} is truncated: it has {} bytes, but {} reaches byte {}; copy it again", name_,
                                 size_, what, end));
  }

  /// The header takes the place of one sector.
  Index offset_of(Index sector) const { return (sector + 1) * fat_.sector_bytes; }

  Index size_in(const Entry& entry) const {
    // Old writers of version 3 leave junk in the upper half of the size.
    const std::uint64_t most = std::uint64_t{1} << 62;
    return static_cast<Index>(fat_.sector_bytes == 512 ? entry.size & 0xffffffff : std::min(entry.size, most));
  }

  void read_header() {
    read_(0, std::min<Index>(size_, sizeof header_), &header_);
    if (header_.signature != kSignature) {
      throw InputError(
          fmt::format("{} is {}; name the file that the scanner wrote, or copy it again", name_,
                      size_ == 0 ? "empty" : "not an OLE compound file, as a file of this name must be"));
    }
    require_in_file(sizeof header_, "its header");
    if ((header_.sector_shift != 9 && header_.sector_shift != 12) || header_.mini_sector_shift != 6 ||
        header_.mini_stream_cutoff != kMiniStreamCutoff)
      damaged("its header gives sizes of sectors that no version of the format has");
    fat_.sector_bytes = Index{1} << header_.sector_shift;
    mini_fat_.sector_bytes = kMiniSectorBytes;
  }

  void take(Table& table, Index sector, std::string_view what) const {
    if (sector >= std::ssize(table.is_taken)) damaged(fmt::format("{} has a sector that does not exist", what));
    if (table.is_taken[sector])
      damaged(fmt::format("the chain of sectors of {} runs in a loop, or into another chain", what));
    table.is_taken[sector] = true;
  }

  /// Returns the sectors that hold the FAT. The header lists the first of them, and the DIFAT lists the others.
  std::vector<std::uint32_t> sectors_of_fat() {
    std::vector<std::uint32_t> sectors;
    const auto take_whole = [&](std::uint32_t sector, std::string_view what) {
      require_in_file(offset_of(Index{sector} + 1), what);
      take(fat_, sector, what);
    };
    const auto add = [&](std::uint32_t sector) {
      if (sectors.size() == header_.fat_sectors || sector > kLastNumber) return;
      take_whole(sector, "the allocation table");
      sectors.push_back(sector);
    };
    std::ranges::for_each(header_.difat, add);
    const bool has_difat = header_.fat_sectors > header_.difat.size() || header_.difat_sectors > 0;
    std::vector<std::uint32_t> list(fat_.sector_bytes / 4);
    for (std::uint32_t at = header_.first_difat_sector; has_difat && at <= kLastNumber; at = list.back()) {
      take_whole(at, "the index of the allocation table");
      read_(offset_of(at), fat_.sector_bytes, list.data());
      std::for_each(list.begin(), list.end() - 1, add);
    }
    if (sectors.size() < header_.fat_sectors) damaged("a part of its allocation table is missing");
    return sectors;
  }

  void read_fat() {
    const Index per_sector = fat_.sector_bytes / 4;
    const Index count = std::min(ceil_div(size_, fat_.sector_bytes) - 1, header_.fat_sectors * per_sector);
    fat_.is_taken.resize(count);
    const std::vector<std::uint32_t> sectors = sectors_of_fat();
    fat_.next.resize(round_up(count, per_sector));
    // The FAT of a large file lies scattered among the images in thousands of sectors, so threads overlap the
    // waits.
    const std::vector<Range> shares = cut({0, ceil_div(count, per_sector)}, 256);
    run_tasks(std::ssize(shares), std::min(std::ssize(shares), kTransferThreads), {}, [&](Index share) {
      for (Index i = shares[share].begin; i < shares[share].end; ++i)
        read_(offset_of(sectors[i]), fat_.sector_bytes, &fat_.next[i * per_sector]);
    });
  }

  void read_mini_fat(const Entry& root) {
    if (size_in(root) == 0) return;
    mini_stream_ = chain(fat_, root.first_sector, size_in(root), "the mini stream");
    const Stream table = chain(fat_, header_.first_mini_fat_sector, std::nullopt, "the mini allocation table");
    const Index count = std::min({ceil_div(mini_stream_.size, kMiniSectorBytes), table.size / 4,
                                  kMostEntries * (kMiniStreamCutoff / kMiniSectorBytes)});
    mini_fat_.is_taken.resize(count);
    mini_fat_.next.resize(count);
    read_stream(read_, table, 0, 4 * count, mini_fat_.next.data());
  }

  /// Follows a chain to its end, and returns where its first `size` bytes lie. Without a size, all bytes count.
  Stream chain(Table& table, std::uint32_t first, std::optional<Index> size, const std::string& what) const {
    const bool is_mini = &table == &mini_fat_;
    Stream stream;
    Index end_in_file = 0;
    for (Index sector = first; sector <= kLastNumber; sector = table.next[sector]) {
      const Index bytes = size ? std::min(table.sector_bytes, *size - stream.size) : table.sector_bytes;
      Index in_file = offset_of(sector);
      if (!is_mini) require_in_file(in_file + bytes, what);
      take(table, sector, what);
      if (bytes == 0) continue;
      if (is_mini) {
        const Index in_mini_stream = sector * kMiniSectorBytes;
        const auto extent = extent_at(mini_stream_, in_mini_stream);
        in_file = extent->in_file + in_mini_stream - extent->in_stream;
        require_in_file(in_file + bytes, what);
      }
      if (in_file != end_in_file) stream.extents.push_back({stream.size, in_file});
      end_in_file = in_file + bytes;
      stream.size += bytes;
    }
    if (size && stream.size < *size)
      damaged(fmt::format("{} should have {} bytes, but its sectors hold only {}", what, *size, stream.size));
    return stream;
  }

  Entry take_entry(Index number) {
    if (number >= std::ssize(is_listed_)) damaged("its directory names an entry that does not exist");
    if (is_listed_[number]) damaged("its directory runs in a loop");
    is_listed_[number] = true;
    Entry entry{};
    read_stream(read_, entries_, number * kEntryBytes, kEntryBytes, &entry);
    return entry;
  }

  const std::string& name_;
  const Index size_;
  const CompoundFile::ReadBytes& read_;
  Header header_{};
  Table fat_;
  Table mini_fat_;
  Stream mini_stream_;
  Stream entries_;
  /// For each entry of the directory, whether the walk through the tree has met it.
  std::vector<bool> is_listed_;
};

}  // namespace cfb
}  // namespace

CompoundFile::CompoundFile(std::string name, Index size, ReadBytes read)
    : name_(std::move(name)),
      read_(std::move(read)),
      directory_(cfb::Parser(name_, size, read_).read_directory()) {}

std::shared_ptr<const CompoundFile> CompoundFile::open(const std::filesystem::path& path) {
  const auto file = std::make_shared<const PosixFile>(open_input(path));
  return std::make_shared<const CompoundFile>(
      path.string(), file->size(), [file](Index offset, Index bytes, void* to) { file->read(offset, bytes, to); });
}

const CompoundFile::Stream* CompoundFile::find(std::string_view path) const {
  Index storage = 0;
  const Stream* stream = nullptr;
  for (const std::string_view name : pieces_of(path, "/")) {
    const auto found = directory_.find({storage, lower_case(name)});
    if (found == directory_.end()) return nullptr;
    storage = found->second.first;
    stream = &found->second.second;
  }
  return stream != nullptr && stream->size > 0 ? stream : nullptr;
}

void CompoundFile::read(const Stream& stream, Index offset, Index bytes, void* to) const {
  cfb::read_stream(read_, stream, offset, bytes, to);
}

}  // namespace ctrecon
