#include <fmt/core.h>
#include <png.h>

#include <bit>
#include <csetjmp>
#include <cstdio>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/images/image.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {
namespace {

/// An open PNG file. Its samples are returned in the host's byte order, and without gamma correction.
class Png {
 public:
  explicit Png(const std::filesystem::path& path) : path_(path), file_(open_input(path)) {
    state_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    state_.info = png_create_info_struct(state_.png);
    if (state_.info == nullptr) throw std::bad_alloc();
    call([this](png_structp png) {
      png_set_read_fn(png, this, read_bytes);
      // Lift libpng's limit on the size, because check_image_size() gives a clearer message.
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_read_info(png, state_.info);
    });
    page_ = {png_get_image_height(state_.png, state_.info), png_get_image_width(state_.png, state_.info),
             png_get_bit_depth(state_.png, state_.info) == 16 ? SampleType::uint16 : SampleType::uint8, true};
    check_image_size(path, page_.rows, page_.columns);
    constexpr Index kMaxDeflateRatio = 1032;
    if (page_.rows * page_.columns * png_get_bit_depth(state_.png, state_.info) / 8 >
        kMaxDeflateRatio * file_.size())
      fail(fmt::format("it is too small for its {} rows x {} columns", page_.rows, page_.columns));
    call([this](png_structp png) {
      if (png_get_color_type(png, state_.info) == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
      png_set_packing(png);
      if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
      passes_ = png_set_interlace_handling(png);
      png_read_update_info(png, state_.info);
    });
    page_.compressed_bytes = file_.size();
    page_.decoded_rows = page_.rows;
    page_.decoding_bytes = row_bytes() * (held_rows() + 2) + 64 * kKiB;
  }

  const Page& page() const { return page_; }

  /// Decodes the rows and columns of `box`. It always reads the whole file, so that all checksums are verified.
  void decode(const Box& box, std::byte* samples) {
    const Index channels = png_get_channels(state_.png, state_.info);
    const Index sample_bytes = size_of(page_.type);
    std::vector<std::byte> rows(held_rows() * row_bytes());
    for (int pass = 1; pass <= passes_; ++pass) {
      for (Index y = 0; y < page_.rows; ++y) {
        std::byte* const row = &rows[y % held_rows() * row_bytes()];
        call([row](png_structp png) { png_read_row(png, reinterpret_cast<png_bytep>(row), nullptr); });
        if (pass < passes_ || !box.y.contains(y)) continue;
        copy_grey(path_, row + box.x.begin * channels * sample_bytes, box.x.size(), channels, sample_bytes,
                  samples + box.offset(box.x.begin, y, box.z.begin) * sample_bytes);
      }
    }
    call([](png_structp png) { png_read_end(png, nullptr); });
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("{} is truncated or damaged ({}); copy it again", path_.string(), cause));
  }

 private:
  struct State {
    ~State() { png_destroy_read_struct(&png, &info, nullptr); }
    png_structp png = nullptr;
    png_infop info = nullptr;
  };

  /// Runs `step`, and turns a libpng error into InputError. libpng reports errors by longjmp, so `step` must not
  /// create objects that need a destructor.
  template <class Step>
  void call(Step step) {
    if (setjmp(png_jmpbuf(state_.png)) != 0) fail(error_.data());
    step(state_.png);
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto& error = static_cast<Png*>(png_get_error_ptr(png))->error_;
    std::snprintf(error.data(), error.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void read_bytes(png_structp png, png_bytep to, std::size_t count) {
    Png& self = *static_cast<Png*>(png_get_io_ptr(png));
    try {
      self.file_.read(self.position_, static_cast<Index>(count), to);
      self.position_ += static_cast<Index>(count);
      return;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): exceptions must not cross libpng
    }
    png_error(png, "it ends too soon");
  }

  Index row_bytes() const { return static_cast<Index>(png_get_rowbytes(state_.png, state_.info)); }
  Index held_rows() const { return passes_ > 1 ? page_.rows : 1; }

  const std::filesystem::path& path_;
  PosixFile file_;
  Index position_ = 0;
  std::array<char, 200> error_{};
  State state_;
  Page page_;
  int passes_ = 1;
};

}  // namespace

Page png_page(const std::filesystem::path& path) { return Png(path).page(); }

void decode_png(const std::filesystem::path& path, const Page& page, const Box& box, void* samples) {
  Png png(path);
  if (png.page().rows != page.rows || png.page().columns != page.columns || png.page().type != page.type)
    png.fail("it changed while it was read");
  png.decode(box, static_cast<std::byte*>(samples));
}

}  // namespace ctrecon
