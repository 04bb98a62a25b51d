// Reads frames from files of bare samples, which only the user can describe.

#include "files/arrays/array_frames.hpp"
#include "files/posix_file.hpp"
#include "files/text_file.hpp"
#include "formats/frame_files.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Bare samples have no ending of their own, so a folder's files count as such unless they are clearly not.
bool is_raw_name(std::string_view name) {
  constexpr std::string_view kOtherEndings =
      ".cfg .conf .csv .db .h5 .hdf5 .hdr .htm .html .ini .jpeg .jpg .json .lock .log .m .md .mhd .nhdr .nxs .pca "
      ".pdf .png .py .sh .toml .txt .vgi .xml .xtekct .yaml .yml .zip ";
  const std::string ending = lower_case(std::filesystem::path(name).extension().string());
  return !is_image_name(name) && !is_array_name(name) && name.find(".partial") == std::string_view::npos &&
         (ending.empty() || kOtherEndings.find(ending + " ") == std::string_view::npos);
}

/// Returns the layout of one frame. It has no file yet.
ArrayLayout parse_raw_description(std::string_view description) {
  const std::string text = lower_case(description);
  const std::vector<std::string_view> parts = pieces_of(text, ",");
  const auto refusal = [&](std::string_view problem) {
    return InputError(format_message("`raw` is '{}', but {}", excerpt(description), problem));
  };
  if ((parts.size() != 3 && parts.size() != 4) || std::ranges::count(text, ',') + 1 != std::ssize(parts))
    throw refusal("must be COLUMNS,ROWS,TYPE[,HEADER_BYTES], such as 2048,1536,uint16 or 512,512,float32be,1024");
  const Shape shape{1, to_number<Index>(parts[1]).value_or(0), to_number<Index>(parts[0]).value_or(0)};
  if (std::min(shape[1], shape[2]) < 1 || std::max(shape[1], shape[2]) > kMaxSide)
    throw refusal(fmt::format("its columns and rows must be whole numbers from 1 to {}", kMaxSide));

  std::string_view type = parts[2];
  const bool is_big_endian = type.ends_with("be");
  if (is_big_endian || type.ends_with("le")) type.remove_suffix(2);
  std::optional<ElementType> element = element_type_named(type);
  if (!element) {
    throw refusal(
        "its type must be uint8 to uint64, int8 to int64, or float16 to float64, with 'be' after it if the samples "
        "are big-endian");
  }
  element->is_big_endian = is_big_endian;
  const Index header_bytes = parts.size() == 4 ? to_number<Index>(parts[3]).value_or(-1) : 0;
  if (header_bytes < 0) throw refusal("the size of the header must be a whole number of bytes, 0 or more");
  return {.shape = shape, .element = *element, .header_bytes = header_bytes};
}

/// Counts the frames in a file by its size.
ArrayLayout raw_layout_of(const std::filesystem::path& file, ArrayLayout layout) {
  const Index size = open_input(file).size();
  const Index frame_bytes = layout.shape[1] * layout.shape[2] * layout.element.bytes;
  const Index sample_bytes = size - layout.header_bytes;
  if (sample_bytes <= 0 || sample_bytes % frame_bytes != 0) {
    throw InputError(format_message(
        "{} has {} bytes, which is not {}a whole number of frames of {} bytes ({} columns x {} rows of {}); "
        "correct "
        "the size, the type or the header in `raw`, or copy the file again if it is truncated",
        file.string(), size, layout.header_bytes > 0 ? fmt::format("a header of {} and ", layout.header_bytes) : "",
        frame_bytes, layout.shape[2], layout.shape[1], layout.element.name()));
  }
  layout.shape[0] = sample_bytes / frame_bytes;
  layout.files = {file};
  return layout;
}

}  // namespace

FrameFiles raw_files(std::string_view description) {
  const auto open = [frame = parse_raw_description(description)](const FrameFiles::Files& files, std::string label,
                                                                 Pages pages) {
    std::vector<ArrayLayout> layouts;
    for (const std::filesystem::path& file : files) layouts.push_back(raw_layout_of(file, frame));
    return open_arrays(layouts, files, std::move(label), /*are_even=*/pages == Pages::even);
  };
  const auto describe = [](const FrameFiles::Files& /*files*/, const ScanOptions& /*options*/, StoredScan& scan) {
    scan.format = "bare samples";
  };
  return {"raw", is_raw_name, open, describe};
}

}  // namespace ctrecon
