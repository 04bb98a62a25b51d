#include "volumes/dicom_slice.hpp"

#include <fmt/format.h>
#include <gdcmWriter.h>

#include <bit>
#include <numeric>
#include <random>
#include <sstream>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "files/arrays/header_text.hpp"

namespace ctrecon {
namespace {

static_assert(std::endian::native == std::endian::little, "a DICOM series is written as little-endian");

constexpr const char* kCtImageStorage = "1.2.840.10008.5.1.4.1.1.2";
constexpr const char* kExplicitLittleEndian = "1.2.840.10008.1.2.1";
constexpr const char* kImplicitLittleEndian = "1.2.840.10008.1.2";
constexpr const char* kDicomSoftware = "ctrecon ";

/// The tag (7FE0,0010) of Pixel Data, as a file stores it.
constexpr std::string_view kPixelDataTag{"\xe0\x7f\x10\x00", 4};

/// The number that follows the root in each kind of UID.
enum class UidKind { study = 1, series, frame_of_reference, instance };

std::string dicom_uid(const std::string& root, UidKind kind) {
  return fmt::format("{}.{}", root, static_cast<int>(kind));
}

/// Returns a number with as many digits as fit in the 16 characters of a decimal string.
std::string decimal_string(double number) {
  constexpr std::size_t kMostCharacters = 16;
  std::string text = fmt::format("{}", number);
  for (int digits = 15; text.size() > kMostCharacters; --digits) text = fmt::format("{:.{}g}", number, digits);
  return text;
}

template <class Number>
std::string little_endian_bytes(Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  return {bytes.begin(), bytes.end()};
}

/// Joins decimal strings into one value.
std::string decimal_strings(const std::array<double, 3>& numbers) {
  return fmt::format("{}\\{}\\{}", decimal_string(numbers[0]), decimal_string(numbers[1]),
                     decimal_string(numbers[2]));
}

/// Returns the center of a slice's first voxel.
std::array<double, 3> slice_origin(const VolumeHeader& header, Index z) {
  VoxelPlacement placement = header.placement();
  for (int axis = 0; axis < 3; ++axis) {
    const double step = header.voxel_size[2] * placement.directions[2][axis];
    if (step != 0) placement.origin[axis] = std::fma(static_cast<double>(z), step, placement.origin[axis]);
  }
  return placement.origin;
}

/// Returns the distance of a slice's plane from the origin, along its normal.
double slice_location(const VolumeHeader& header, Index z) {
  const std::array<double, 3> origin = slice_origin(header, z);
  const std::array<double, 3> normal = header.placement().directions[2];
  return std::inner_product(origin.begin(), origin.end(), normal.begin(), 0.0);
}

/// The values that give a slice's pixels their place and their meaning. A series is read only if its files hold
/// them as they are spelled here, so the spelling must not change.
struct SliceIdentity {
  SliceIdentity(const VolumeHeader& header, const std::string& root_uid, Index z)
      : uid(fmt::format("{}.{}", dicom_uid(root_uid, UidKind::instance), z + 1)),
        position(decimal_strings(slice_origin(header, z))),
        // The direction along a row comes first, and then the direction along a column.
        orientation(decimal_strings(header.placement().directions[0]) + "\\" +
                    decimal_strings(header.placement().directions[1])),
        // The distance between rows comes first.
        spacing(decimal_string(header.voxel_size[1]) + "\\" + decimal_string(header.voxel_size[0])),
        intercept(decimal_string(header.window.value().low)),
        slope(decimal_string(step_of(header.window.value(), header.type))) {}

  std::string uid;
  std::string position;
  std::string orientation;
  std::string spacing;
  std::string intercept;
  std::string slope;
};

/// Pads a value to an even length, as every attribute must have.
std::string padded_value(std::string value, char padding) {
  if (value.size() % 2 == 1) value += padding;
  return value;
}

gdcm::DataElement dicom_attribute(std::uint32_t tag, gdcm::VR::VRType type, const std::string& value) {
  const std::string bytes = padded_value(value, type == gdcm::VR::UI ? '\0' : ' ');
  gdcm::DataElement element{gdcm::Tag(tag), 0, type};
  element.SetByteValue(bytes.data(), static_cast<std::uint32_t>(bytes.size()));
  return element;
}

/// Adds the modules of the CT Image IOD (DICOM PS3.3, A.3), except for the pixels.
void add_ct_attributes(gdcm::DataSet& set, const VolumeHeader& header, const std::string& root_uid, Index z) {
  using gdcm::VR;
  const auto add = [&](std::uint32_t tag, VR::VRType type, const std::string& value = "") {
    set.Insert(dicom_attribute(tag, type, value));
  };
  const auto add_short = [&](std::uint32_t tag, Index value) {
    add(tag, VR::US, little_endian_bytes(static_cast<std::uint16_t>(value)));
  };
  const SliceIdentity slice(header, root_uid, z);
  const auto [low, high] = header.window.value();

  // These attributes must be present, and stay empty because a scan's files do not give them.
  add(0x0008'0020, VR::DA);  // Study Date
  add(0x0008'0030, VR::TM);  // Study Time
  add(0x0008'0050, VR::SH);  // Accession Number
  add(0x0008'0070, VR::LO);  // Manufacturer
  add(0x0008'0090, VR::PN);  // Referring Physician's Name
  add(0x0010'0010, VR::PN);  // Patient's Name
  add(0x0010'0020, VR::LO);  // Patient ID
  add(0x0010'0030, VR::DA);  // Patient's Birth Date
  add(0x0010'0040, VR::CS);  // Patient's Sex
  add(0x0018'0060, VR::DS);  // KVP
  add(0x0018'5100, VR::CS);  // Patient Position
  add(0x0020'0010, VR::SH);  // Study ID
  add(0x0020'0012, VR::IS);  // Acquisition Number
  add(0x0020'0060, VR::CS);  // Laterality
  add(0x0020'1040, VR::LO);  // Position Reference Indicator

  // An ORIGINAL image would have to be in Hounsfield units, which most volumes are not.
  add(0x0008'0008, VR::CS, "DERIVED\\SECONDARY\\AXIAL");                       // Image Type
  add(0x0008'0016, VR::UI, kCtImageStorage);                                   // SOP Class UID
  add(0x0008'0018, VR::UI, slice.uid);                                         // SOP Instance UID
  add(0x0008'0060, VR::CS, "CT");                                              // Modality
  add(0x0018'1020, VR::LO, fmt::format("{}{}", kDicomSoftware, version()));    // Software Versions
  add(0x0020'000d, VR::UI, dicom_uid(root_uid, UidKind::study));               // Study Instance UID
  add(0x0020'000e, VR::UI, dicom_uid(root_uid, UidKind::series));              // Series Instance UID
  add(0x0020'0011, VR::IS, "1");                                               // Series Number
  add(0x0020'0013, VR::IS, std::to_string(z + 1));                             // Instance Number
  add(0x0020'0052, VR::UI, dicom_uid(root_uid, UidKind::frame_of_reference));  // Frame of Reference UID

  add(0x0018'0050, VR::DS, decimal_string(header.voxel_size[2]));       // Slice Thickness
  add(0x0018'0088, VR::DS, decimal_string(header.voxel_size[2]));       // Spacing Between Slices
  add(0x0020'0032, VR::DS, slice.position);                             // Image Position (Patient)
  add(0x0020'0037, VR::DS, slice.orientation);                          // Image Orientation (Patient)
  add(0x0020'1041, VR::DS, decimal_string(slice_location(header, z)));  // Slice Location
  add(0x0028'0030, VR::DS, slice.spacing);                              // Pixel Spacing

  add_short(0x0028'0002, 1);                // Samples per Pixel
  add(0x0028'0004, VR::CS, "MONOCHROME2");  // Photometric Interpretation
  add_short(0x0028'0010, header.shape[1]);  // Rows
  add_short(0x0028'0011, header.shape[2]);  // Columns
  add_short(0x0028'0100, 16);               // Bits Allocated
  add_short(0x0028'0101, 16);               // Bits Stored
  add_short(0x0028'0102, 15);               // High Bit
  add_short(0x0028'0103, 0);                // Pixel Representation: unsigned

  add(0x0028'1050, VR::DS, decimal_string((low + high) / 2));             // Window Center
  add(0x0028'1051, VR::DS, decimal_string(high - low));                   // Window Width
  add(0x0028'1052, VR::DS, slice.intercept);                              // Rescale Intercept
  add(0x0028'1053, VR::DS, slice.slope);                                  // Rescale Slope
  add(0x0028'1054, VR::LO, *header.units != '\0' ? header.units : "US");  // Rescale Type; US is "unspecified"
  // The default function is for whole numbers, and allows no width below 1.
  add(0x0028'1056, VR::CS, "LINEAR_EXACT");  // VOI LUT Function
}

/// Returns the start of the Pixel Data attribute: its tag, `type`, and the length of its value.
std::string pixel_data_start(const VolumeHeader& header, std::string_view type) {
  return fmt::format("{}{}{}", kPixelDataTag, type,
                     little_endian_bytes(static_cast<std::uint32_t>(header.slice_bytes())));
}

/// The type of Pixel Data with its two reserved bytes, in an explicit transfer syntax.
constexpr std::string_view kOtherWords{"OW\0\0", 4};

}  // namespace

std::string random_dicom_uid() {
  std::random_device random;
  std::array<std::uint32_t, 4> words{random(), random(), random(), random()};
  // Six bits say that the UUID is a random one.
  words[1] = (words[1] & ~0xf000U) | 0x4000U;
  words[2] = (words[2] >> 2U) | 0x8000'0000U;
  __uint128_t uuid = 0;
  for (const std::uint32_t word : words) uuid = uuid << 32U | word;
  return fmt::format("2.25.{}", uuid);
}

void check_dicom_shape(const Shape& shape) {
  constexpr Index kMostSide = 65535;
  if (shape[1] <= kMostSide && shape[2] <= kMostSide && shape[1] * shape[2] * 2 < 4 * kGiB) return;
  throw InputError(
      fmt::format("a slice has {} x {} voxels, but a DICOM file holds at most {} along a side, and under 4 GiB; "
                  "make the volume smaller, or choose another format",
                  shape[2], shape[1], kMostSide));
}

std::string dicom_slice_header(const VolumeHeader& header, const std::string& root_uid, Index z) {
  std::ostringstream bytes;
  gdcm::Writer writer;
  writer.SetStream(bytes);
  writer.GetFile().GetHeader().SetDataSetTransferSyntax(gdcm::TransferSyntax::ExplicitVRLittleEndian);
  add_ct_attributes(writer.GetFile().GetDataSet(), header, root_uid, z);
  if (!writer.Write()) throw Error("GDCM could not encode the attributes of a DICOM slice");
  // GDCM writes an attribute only together with its value, and the pixels arrive later and in any order.
  return bytes.str() + pixel_data_start(header, kOtherWords);
}

bool is_own_dicom_slice(const std::filesystem::path& path) {
  constexpr std::size_t kPreambleBytes = 128;
  const std::string start = start_of_file(path, kPageBytes);
  return start.find("DICM") == kPreambleBytes && start.find(kDicomSoftware) != std::string::npos;
}

// GDCM's parser is not used here, because it aborts the process on some truncated or damaged files.
Index dicom_pixels_offset(const PosixFile& file, const VolumeHeader& header, const std::string& root_uid, Index z) {
  const Index offset = file.size() - header.slice_bytes();
  std::string bytes(offset > 0 && offset <= kMiB ? offset : 0, '\0');
  file.read(0, std::ssize(bytes), bytes.data());
  // In both little-endian transfer syntaxes, a short value follows its length. The explicit one gives that in two
  // bytes, and the implicit one in four.
  const bool is_explicit = bytes.ends_with(pixel_data_start(header, kOtherWords));
  const auto holds = [&](const std::string& value, char padding, bool has_short_length) {
    const std::string padded = padded_value(value, padding);
    const std::string length = little_endian_bytes(static_cast<std::uint32_t>(padded.size()));
    return bytes.find(length.substr(0, has_short_length ? 2 : 4) + padded) != std::string::npos;
  };
  if ((!is_explicit && !bytes.ends_with(pixel_data_start(header, ""))) ||
      !holds(is_explicit ? kExplicitLittleEndian : kImplicitLittleEndian, '\0', true)) {
    throw InputError(
        fmt::format("{} does not end with the {} x {} uncompressed pixels of its slice; it is truncated or was "
                    "changed, so copy it again",
                    file.name().string(), header.shape[2], header.shape[1]));
  }
  const SliceIdentity slice(header, root_uid, z);
  const auto holds_text = [&](const std::string& value) { return holds(value, ' ', is_explicit); };
  if (!holds(slice.uid, '\0', is_explicit) || !holds_text(slice.orientation) ||
      !std::ranges::all_of(std::array{slice.position, slice.spacing, slice.intercept, slice.slope}, holds_text)) {
    throw InputError(
        fmt::format("{} is not slice {} of this series as ctrecon wrote it: its UID, place, orientation or "
                    "rescaling differs; copy the series again",
                    file.name().string(), z));
  }
  return offset;
}

}  // namespace ctrecon
