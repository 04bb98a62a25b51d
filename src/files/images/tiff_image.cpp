#include <fmt/core.h>
#include <tiffio.h>

#include <cstdio>
#include <memory>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/images/image.hpp"
#include "files/images/tiff_bytes.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

/// The largest decoded size of a block, which is this file's word for either a strip or a tile.
constexpr Index kMostBlockBytes = 2 * kGiB;

/// An open TIFF file. libtiff's warnings are dropped, and its errors are kept for the message of an InputError.
class Tiff {
 public:
  /// Opens the page whose tags are at the offset `directory`, or the first page.
  explicit Tiff(const fs::path& path, Index directory = 0) : path_(path), bytes_(path, directory) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    // Limit libtiff's allocations. No table or block of a valid file is much larger than the file itself.
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 8 * size() + 64 * kMiB);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_error, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_ = bytes_.open(options.get());
    if (tiff_ == nullptr) fail();
  }
  Tiff(const Tiff&) = delete;
  Tiff& operator=(const Tiff&) = delete;
  ~Tiff() { TIFFClose(tiff_); }

  operator TIFF*() const { return tiff_; }
  const fs::path& path() const { return path_; }
  Index size() const { return bytes_.size(); }

  template <class Number>
  Index tag(std::uint32_t name, Number otherwise = 0) const {
    TIFFGetFieldDefaulted(tiff_, name, &otherwise);
    return otherwise;
  }
  std::string_view text(std::uint32_t name) const {
    const char* value = nullptr;
    return TIFFGetField(tiff_, name, &value) == 1 && value != nullptr ? value : "";
  }
  Index channels() const { return has_planes() ? 1 : tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL); }
  bool has_planes() const { return tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE; }
  Index bits() const { return tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE); }
  bool is_tiled() const { return TIFFIsTiled(tiff_) != 0; }
  Index block_columns() const { return tag<std::uint32_t>(is_tiled() ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH); }
  Index block_rows() const {
    return is_tiled() ? tag<std::uint32_t>(TIFFTAG_TILELENGTH)
                      : std::min(tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), tag<std::uint32_t>(TIFFTAG_IMAGELENGTH));
  }
  Index block_bytes() const { return is_tiled() ? TIFFTileSize(tiff_) : TIFFStripSize(tiff_); }

  /// Moves to the next page, or returns false on the last page.
  bool next_page() {
    if (TIFFLastDirectory(tiff_) != 0) return false;
    error_.clear();
    if (TIFFReadDirectory(tiff_) == 0) fail();
    return true;
  }

  [[noreturn]] void fail(const std::string& cause = {}) const {
    throw InputError(fmt::format("{} is truncated, damaged or no TIFF ({}); copy it again", path_.string(),
                                 cause.empty() ? error_ : cause));
  }
  [[noreturn]] void refuse(const std::string& kind) const {
    throw InputError(
        fmt::format("{} {}; save the frames as grey images of 8 to 16 bits, or of 32", path_.string(), kind));
  }

 private:
  static int keep_first_error(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format,
                              va_list values) {
    std::array<char, 200> text{};
    std::vsnprintf(text.data(), text.size(), format, values);
    if (auto& error = *static_cast<std::string*>(kept); error.empty()) error = text.data();
    return 1;
  }

  const fs::path& path_;
  TiffBytes bytes_;
  std::string error_;
  TIFF* tiff_ = nullptr;
};

SampleType type_of(const Tiff& tiff) {
  const Index bits = tiff.bits();
  const Index format = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (format == SAMPLEFORMAT_IEEEFP && (bits == 32 || bits == 64))
    return bits == 32 ? SampleType::float32 : SampleType::float64;
  if (format == SAMPLEFORMAT_INT && (bits == 16 || bits == 32))
    return bits == 16 ? SampleType::int16 : SampleType::int32;
  if (is_unsigned && bits == 32) return SampleType::uint32;
  if (is_unsigned && bits > 8 && bits <= 16) return SampleType::uint16;
  if (is_unsigned && bits == 8) return SampleType::uint8;
  tiff.refuse(fmt::format("has samples of {} bits in format {}", bits, format));
}

/// Checks that all blocks of the current page lie within the file. Sets the page's plain_offset or its
/// compressed_bytes, where one applies.
void locate_blocks(const Tiff& tiff, Index planes, Page& page) {
  const bool is_raw = tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
  const auto size = static_cast<std::uint64_t>(tiff.size());
  const std::uint64_t start = TIFFGetStrileOffset(tiff, 0);
  bool is_dense = is_raw && !tiff.is_tiled() && tiff.channels() == 1 && planes == 1 && tiff.bits() % 8 == 0 &&
                  tiff.tag<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  std::uint64_t stored = 0;
  for (std::uint32_t i = 0; i < (tiff.is_tiled() ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff)); ++i) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, i);
    const std::uint64_t bytes = TIFFGetStrileByteCount(tiff, i);
    if (offset == 0 || bytes == 0) tiff.fail("some of its pixels were never written");
    if (offset > size || bytes > size - offset) tiff.fail("it ends before its pixels do");
    is_dense = is_dense && offset == start + static_cast<std::uint64_t>(i * tiff.block_bytes());
    stored += bytes;
  }
  // No codec comes near this ratio on an image that holds any signal.
  constexpr std::uint64_t kMaxCompressionRatio = 100000;
  const auto needed = static_cast<std::uint64_t>(page.rows * page.columns * tiff.bits() / 8);
  if (needed / (is_raw ? 1 : kMaxCompressionRatio) > stored || (is_dense && needed > size - start))
    tiff.fail(fmt::format("it claims {} rows x {} columns, but holds {} bytes", page.rows, page.columns, stored));
  // Some cameras state the depth of their sensor, but store 16 bits.
  const auto unpacked = static_cast<std::uint64_t>(2 * tiff.block_rows() * tiff.block_columns() * tiff.channels());
  if (is_raw && tiff.bits() % 8 != 0 && TIFFGetStrileByteCount(tiff, 0) >= unpacked &&
      unpacked > static_cast<std::uint64_t>(tiff.block_bytes()))
    tiff.refuse(fmt::format("claims packed samples of {} bits, but has 16 bits for each", tiff.bits()));
  if (is_dense) page.plain_offset = static_cast<Index>(start);
  if (!is_raw && planes == 1) page.compressed_bytes = static_cast<Index>(stored);
}

/// Returns true if the page has the identity palette that ImageJ writes. The samples can then be used as grey
/// values.
bool has_grey_palette(const Tiff& tiff) {
  std::array<const std::uint16_t*, 3> colours{};
  if (type_of(tiff) != SampleType::uint8 ||
      TIFFGetField(tiff, TIFFTAG_COLORMAP, &colours[0], &colours[1], &colours[2]) != 1)
    return false;
  return std::ranges::all_of(colours, [](const std::uint16_t* levels) {
    return std::all_of(levels, levels + 256,
                       [&](const std::uint16_t& level) { return level / 256 == &level - levels; });
  });
}

Page current_page(const Tiff& tiff, Index planes) {
  Page page{tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH), tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
            type_of(tiff)};
  check_image_size(tiff.path(), page.rows, page.columns);
  if (const Index colour = tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
      (colour > PHOTOMETRIC_RGB && !has_grey_palette(tiff)) || tiff.channels() > 4 ||
      (tiff.channels() > 2 && colour != PHOTOMETRIC_RGB))
    tiff.refuse("has a coloured palette, or channels other than grey or RGB");
  if (const Index codec = tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION); TIFFIsCODECConfigured(codec) == 0) {
    throw InputError(
        fmt::format("{} has TIFF compression {}, which this libtiff lacks; save it with LZW or deflate",
                    tiff.path().string(), codec));
  }
  if (tiff.block_bytes() < 1 || tiff.block_bytes() > kMostBlockBytes || tiff.block_rows() < 1)
    tiff.fail("it claims a strip or a tile that is empty, or over 2 GiB");
  locate_blocks(tiff, planes, page);
  page.is_byte_swapped = TIFFIsByteSwapped(tiff) != 0;
  page.is_shown_otherwise =
      tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION) != ORIENTATION_TOPLEFT ||
      tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) == PHOTOMETRIC_MINISWHITE;
  page.decoded_rows = tiff.block_rows();
  page.decoding_bytes = 2 * tiff.block_bytes();
  page.directory = static_cast<Index>(TIFFCurrentDirOffset(tiff));
  return page;
}

TiffAxes axes_of(const Tiff& tiff) {
  const Index rows = tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH);
  const Index columns = tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
  check_image_size(tiff.path(), rows, columns);
  return {tiff.text(TIFFTAG_IMAGEDESCRIPTION), rows * columns * std::min<Index>(tiff.channels(), 4)};
}

/// Widens a row of 9 to 15 bits a sample to 16. TIFF packs the samples with their highest bit first, whatever the
/// file's byte order.
void unpack(const std::byte* packed, Index bits, std::vector<std::uint16_t>& samples) {
  std::uint32_t pending = 0;
  Index pending_bits = 0;
  for (std::uint16_t& sample : samples) {
    for (; pending_bits < bits; pending_bits += 8)
      pending = pending << 8 | std::to_integer<std::uint32_t>(*packed++);
    pending_bits -= bits;
    sample = static_cast<std::uint16_t>(pending >> pending_bits & ((1U << bits) - 1));
  }
}

/// Extends `pages` to `count`. For a stack larger than 4 GiB, ImageJ writes tags only for the first image, and
/// stores the pixels of the others directly after it.
void add_untagged_pages(const Tiff& tiff, Index count, std::vector<Page>& pages) {
  Page page = pages.front();
  const Index bytes = page.rows * page.columns * size_of(page.type);
  if (pages.size() > 1 || !page.plain_offset || *page.plain_offset + count * bytes > tiff.size())
    tiff.fail(fmt::format("it should have {} pages", count));
  while (std::ssize(pages) < count) {
    *page.plain_offset += bytes;
    pages.push_back(page);
  }
}

}  // namespace

std::vector<Page> tiff_pages(const fs::path& path, bool of_volume) {
  Tiff tiff(path);
  if (!of_volume && tiff.text(TIFFTAG_SOFTWARE).starts_with(kVolumeSoftware)) {
    throw InputError(fmt::format(
        "{} is a volume that ctrecon wrote, and no scan; name the scan that it was made from", path.string()));
  }
  const Index declared = axes_of(tiff).declared_images;
  // tifffile stores an array of three or four images as the colour planes of one.
  const bool is_array = tiff.text(TIFFTAG_IMAGEDESCRIPTION).starts_with("{\"shape\":");
  std::vector<Page> pages;
  do {
    if ((tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0) continue;
    const Index planes = tiff.has_planes() ? tiff.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) : 1;
    if (planes > 1 && !is_array) tiff.refuse("has colour planes");
    for (Page page = current_page(tiff, planes); page.plane < planes; ++page.plane) pages.push_back(page);
  } while (std::ssize(pages) <= kMaxSide && tiff.next_page());
  if (pages.empty()) tiff.fail("it holds only a thumbnail");
  if (declared > std::ssize(pages)) add_untagged_pages(tiff, declared, pages);
  return pages;
}

TiffAxes tiff_axes(const fs::path& path) { return axes_of(Tiff(path)); }

std::string tiff_description(const fs::path& path) {
  return std::string(Tiff(path).text(TIFFTAG_IMAGEDESCRIPTION));
}

std::array<float, 2> tiff_resolution(const fs::path& path) {
  const Tiff tiff(path);
  float along_x = 0;
  float along_y = 0;
  TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &along_x);
  TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &along_y);
  return {along_x, along_y};
}

void decode_tiff(const fs::path& path, const Page& page, const Box& box, void* samples) {
  const Tiff tiff(path, page.directory);
  const Index rows = tiff.block_rows();
  const Index columns = tiff.block_columns();
  const Index channels = tiff.channels();
  const Index sample_bytes = size_of(page.type);
  if (type_of(tiff) != page.type || rows != page.decoded_rows || 2 * tiff.block_bytes() != page.decoding_bytes ||
      tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH) != page.columns)
    tiff.fail("it changed while it was read");

  const Index bits = tiff.bits();
  const Index row_bytes = ceil_div(columns * channels * bits, Index{8});
  std::vector<std::byte> block(tiff.block_bytes());
  std::vector<std::uint16_t> unpacked(bits % 8 != 0 ? columns * channels : 0);
  for (Index y = box.y.begin / rows * rows; y < box.y.end; y += rows) {
    for (Index x = box.x.begin / columns * columns; x < box.x.end; x += columns) {
      const Box held{{x, x + columns}, {y, y + rows}, box.z};
      const Box part = intersection(held, box);
      const Index decoded = tiff.is_tiled() ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, page.plane),
                                                                  block.data(), std::ssize(block))
                                            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, page.plane),
                                                                   block.data(), std::ssize(block));
      if (decoded < (part.y.end - y) * row_bytes) tiff.fail();
      for (Index row = part.y.begin; row < part.y.end; ++row) {
        const std::byte* from = &block[(row - y) * row_bytes];
        if (!unpacked.empty()) {
          unpack(from, bits, unpacked);
          from = reinterpret_cast<const std::byte*>(unpacked.data());
        }
        copy_grey(path, from + (part.x.begin - x) * channels * sample_bytes, part.x.size(), channels, sample_bytes,
                  static_cast<std::byte*>(samples) + box.offset(part.x.begin, row, box.z.begin) * sample_bytes);
      }
    }
  }
}

}  // namespace ctrecon
