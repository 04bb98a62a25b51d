#include "formats/zeiss_file.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/units.hpp"
#include "corrections/median.hpp"
#include "ctrecon/errors.hpp"
#include "files/posix_file.hpp"
#include "files/text_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr const char* kZeissExposures = "ImageInfo/ExpTimes";
constexpr const char* kZeissReference = "ReferenceData/Image";

/// Images that each fill one stream of a compound file, row after row.
class ZeissFrames final : public Frames {
 public:
  struct Stack {
    std::string label;
    SampleType type;
    std::vector<const CompoundFile::Stream*> streams{};
    /// The exposure time of each image. It is empty if the times are unknown.
    std::vector<double> exposures{};
  };

  ZeissFrames(std::shared_ptr<const CompoundFile> file, const Shape& shape, Stack stack,
              std::optional<double> exposure)
      : file_(std::move(file)), stack_(std::move(stack)), image_{0, {1, shape[1], shape[2]}, size_of(stack_.type)} {
    // A smaller difference in exposure is below the noise of a view, and is not worth converting the counts for.
    constexpr double kSameExposure = 1e-3;
    const auto differs = [&](double own) { return std::abs(exposure.value_or(own) / own - 1) > kSameExposure; };
    if (exposure && std::ranges::any_of(stack_.exposures, differs)) {
      for (const double own : stack_.exposures) factors_.push_back(static_cast<float>(*exposure / own));
      stack_.label += fmt::format(" (scaled to an exposure of {:.4g} s)", *exposure);
    }
    info_ = {{std::ssize(stack_.streams), shape[1], shape[2]},
             factors_.empty() && stack_.type != SampleType::float32,
             stack_.label,
             ctrecon::name_of(stack_.type),
             "one stream for each image"};
  }

  Storage storage() const override {
    if (factors_.empty()) return {.type = stack_.type, .parallel = true};
    return {.type = SampleType::float32, .parallel = true, .thread_bytes = kPieceSamples * image_.element_bytes};
  }
  std::vector<std::filesystem::path> files() const override { return {file_->name()}; }
  /// Opening the file has checked every stream.
  void check_complete(Range /*frames*/) const override {}

  void read(const Box& box, void* samples) const override {
    if (box.empty()) return;
    const Box window{box.x, box.y, {0, 1}};
    for (Index frame = box.z.begin; frame < box.z.end; ++frame) {
      const Index first = box.offset(box.x.begin, box.y.begin, frame);
      if (factors_.empty()) {
        read_stored(frame, window, static_cast<std::byte*>(samples) + first * image_.element_bytes);
      } else {
        read_scaled(frame, window, static_cast<float*>(samples) + first);
      }
    }
  }

 private:
  static constexpr Index kPieceSamples = Index{1} << 17;

  void read_stored(Index frame, const Box& window, void* to) const {
    image_.for_each_run(window, [&](Index in_image, Index bytes, Index in_window) {
      file_->read(*stack_.streams[frame], in_image, bytes, static_cast<std::byte*>(to) + in_window);
    });
  }

  void read_scaled(Index frame, const Box& window, float* to) const {
    with_sample_type(stack_.type, [&]<class Sample>(Sample) {
      std::vector<Sample> stored;
      for (const Box& piece : contiguous_pieces(window, kPieceSamples)) {
        stored.resize(piece.count());
        read_stored(frame, piece, stored.data());
        std::ranges::transform(stored, to + window.offset(piece), [factor = factors_[frame]](Sample count) {
          return factor * static_cast<float>(count);
        });
      }
    });
  }

  const std::shared_ptr<const CompoundFile> file_;
  Stack stack_;
  const RawArray image_;
  /// The factor for each image. It is empty if the counts are handed out as they are stored.
  std::vector<float> factors_;
};

}  // namespace

ZeissFile::ZeissFile(std::shared_ptr<const CompoundFile> file)
    : file_(std::move(file)), planned_images_(required("ImageInfo/NoOfImages")) {
  const Index taken = std::min(integer("ImageInfo/ImagesTaken").value_or(planned_images_), planned_images_);
  if (taken == 0) throw InputError(fmt::format("{} holds no image, as none was taken; scan again", name()));
  shape_ = {taken, required("ImageInfo/ImageHeight"), required("ImageInfo/ImageWidth")};
  check_shape(shape_, fmt::format("the stack of images in {}", name()));
}

std::string ZeissFile::label(std::string_view stream) const { return fmt::format("{} in {}", stream, name()); }

std::optional<Index> ZeissFile::integer(std::string_view stream) const {
  const CompoundFile::Stream* const found = file_->find(stream);
  if (found == nullptr) return std::nullopt;
  std::int32_t number = 0;
  if (found->size < Index{sizeof number})
    throw InputError(fmt::format("{} is too short for a number, so the file is damaged", label(stream)));
  file_->read(*found, 0, sizeof number, &number);
  return number;
}

Index ZeissFile::required(std::string_view stream) const {
  if (const std::optional<Index> number = integer(stream)) return *number;
  throw InputError(fmt::format("{} has no {}, so it is no complete file of a Zeiss scanner; name the scan's .txrm",
                               name(), stream));
}

std::vector<double> ZeissFile::numbers(std::string_view stream, Index most) const {
  const CompoundFile::Stream* const found = file_->find(stream);
  if (found == nullptr) return {};
  std::vector<float> stored(std::min(most, found->size / kFloatBytes));
  file_->read(*found, 0, std::ssize(stored) * kFloatBytes, stored.data());
  return {stored.begin(), stored.end()};
}

std::string ZeissFile::units_of_motor(std::string_view motor) const {
  // A list is a row of texts that each end in one NUL or more.
  const auto list = [&](std::string_view stream) {
    const CompoundFile::Stream* const found = file_->find(stream);
    std::string text(found != nullptr ? std::min(found->size, 64 * kKiB) : 0, '\0');
    if (found != nullptr) file_->read(*found, 0, std::ssize(text), text.data());
    const std::vector<std::string_view> pieces = pieces_of(text, {"\0", 1});
    return std::vector<std::string>(pieces.begin(), pieces.end());
  };
  const std::vector<std::string> motors = list("PositionInfo/AxisNames");
  const std::vector<std::string> units = list("PositionInfo/AxisUnits");
  const auto found = std::ranges::find(motors, motor);
  return found != motors.end() && motors.size() == units.size() ? units[found - motors.begin()] : "";
}

std::vector<double> ZeissFile::exposures(std::string_view stream, Index count) const {
  std::vector<double> times = numbers(stream, count);
  if (times.size() == 1) times.resize(count, double{times.front()});
  const bool are_valid = std::ranges::all_of(times, [](double time) { return time > 1e-9 && time < 1e9; });
  return are_valid && std::ssize(times) == count ? times : std::vector<double>();
}

std::optional<double> ZeissFile::exposure() const {
  const std::vector<double> times = exposures(kZeissExposures, shape_[0]);
  std::vector<float> sorted(times.begin(), times.end());
  return sorted.empty() ? std::nullopt : std::optional<double>(median(sorted));
}

SampleType ZeissFile::sample_type(std::initializer_list<std::string> streams) const {
  const auto present = std::ranges::find_if(streams, [&](const std::string& stream) { return has(stream); });
  const std::string& stream = present != streams.end() ? *present : *streams.begin();
  const Index code = required(stream);
  if (code == 5 || code == 10) return code == 5 ? SampleType::uint16 : SampleType::float32;
  throw InputError(
      fmt::format("{} is {}, but only 5 (uint16) and 10 (float32) can be read; export the images as TIFF",
                  label(stream), code));
}

const CompoundFile::Stream* ZeissFile::image(const std::string& stream, SampleType type) const {
  const CompoundFile::Stream* const found = file_->find(stream);
  if (found == nullptr) {
    throw InputError(fmt::format("{} should hold {} images, but has no {}; copy it again from the scanner", name(),
                                 shape_[0], stream));
  }
  if (const Index bytes = shape_[1] * shape_[2] * size_of(type); found->size != bytes) {
    throw InputError(fmt::format("{} has {} bytes, but {} rows x {} columns of {} take {}", label(stream),
                                 found->size, shape_[1], shape_[2], name_of(type), bytes));
  }
  return found;
}

SharedFrames ZeissFile::images(std::optional<double> exposure) const {
  constexpr Index kImagesPerStorage = 100;
  ZeissFrames::Stack stack{name(), sample_type({"ImageInfo/DataType"})};
  for (Index i = 1; i <= shape_[0]; ++i)
    stack.streams.push_back(
        image(fmt::format("ImageData{}/Image{}", ceil_div(i, kImagesPerStorage), i), stack.type));
  stack.exposures = exposures(kZeissExposures, shape_[0]);
  return std::make_shared<ZeissFrames>(file_, shape_, std::move(stack), exposure);
}

bool ZeissFile::has_references() const { return has(kZeissReference) || has("MultiReferenceData/Image1"); }

SharedFrames ZeissFile::references(std::optional<double> exposure) const {
  const bool is_single = has(kZeissReference);
  const std::string storage = is_single ? "ReferenceData" : "MultiReferenceData";
  try {
    ZeissFrames::Stack stack{label(storage), sample_type({storage + "/DataType", storage + "/ImageInfo/DataType"})};
    if (is_single) stack.streams.push_back(image(kZeissReference, stack.type));
    // A scan that was stopped lacks its last references, so the streams are counted.
    for (Index i = 1; !is_single && has(fmt::format("{}/Image{}", storage, i)); ++i)
      stack.streams.push_back(image(fmt::format("{}/Image{}", storage, i), stack.type));
    for (const char* const stream : {"/ImageInfo/ExpTimes", "/ExpTime"}) {
      if (stack.exposures.empty()) stack.exposures = exposures(storage + stream, std::ssize(stack.streams));
    }
    return std::make_shared<ZeissFrames>(file_, shape_, std::move(stack), exposure);
  } catch (const InputError& error) {
    throw InputError(format_message("{}; give other flats with `flats`, or the open beam with `open_beam=COUNTS`",
                                    error.what()));
  }
}

}  // namespace ctrecon
