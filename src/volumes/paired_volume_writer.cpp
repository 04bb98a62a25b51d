#include "volumes/paired_volume_writer.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/if_readable.hpp"
#include "base/printable.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

static_assert(std::endian::native == std::endian::little, "the voxels of NAME.raw are little-endian");

/// Returns true for the name of a .vgi file, or of a detached MetaImage or NRRD header.
bool has_header_ending(const std::filesystem::path& path) {
  const std::string ending = lower_case(path.extension().string());
  return ending == ".vgi" || ending == ".mhd" || ending == ".nhdr";
}

/// Returns true if a header of one of those formats has its voxels in `raw`. The header need not be valid.
bool header_refers_to(const std::filesystem::path& header, const std::filesystem::path& raw) {
  const std::string text = if_readable([&] { return read_text_file(header); }).value_or("");
  return std::ranges::any_of(pieces_of(text, "\r\n"), [&](std::string_view line) {
    const std::size_t separator = line.find_first_of("=:");
    const std::string key = plain_word(line.substr(0, separator));
    return separator != std::string_view::npos &&
           (key == "name" || key == "elementdatafile" || key == "datafile") &&
           same_file(folder_of(header) / trimmed(line.substr(separator + 1)), raw);
  });
}

/// Throws InputError if another header describes `raw`, or if another job is writing such a header.
void check_raw_has_no_other_header(const std::filesystem::path& output, const std::filesystem::path& raw,
                                   bool raw_exists) {
  for (const std::filesystem::directory_entry& entry : entries_of(folder_of(output))) {
    const bool is_partial = entry.path().extension() == ".partial";
    const std::filesystem::path other =
        output.parent_path() / (is_partial ? entry.path().stem() : entry.path().filename());
    if (!has_header_ending(other) || other.filename() == output.filename()) continue;
    const bool is_namesake = raw_file_of(other) == raw;
    if (is_partial && is_namesake && is_locked(entry.path())) {
      throw InputError(fmt::format("another process is writing {} for {}; choose another name for {}", raw.string(),
                                   other.string(), output.string()));
    }
    if (!is_partial && (raw_exists || is_namesake) && !same_file(other, output) && header_refers_to(other, raw)) {
      throw InputError(fmt::format("{} would keep its voxels in {}, which belongs to {}; choose another name",
                                   output.string(), raw.string(), other.string()));
    }
  }
}

/// Finishes a commit that a killed run left half done, and checks the output. Returns the output to write.
Output checked_pair_output(const Grid& grid, Output output, const Paths& inputs) {
  // The name was free when this job began, so the job may replace the volume that has just appeared there.
  if (settle_interrupted_commit(output.path, raw_file_of(output.path))) output.overwrite = true;
  check_raw_file(grid, output, inputs);
  return output;
}

}  // namespace

std::filesystem::path raw_file_of(const std::filesystem::path& header) {
  return std::filesystem::path(header).replace_extension(".raw");
}

void check_raw_file(const Grid& /*grid*/, const Output& output, const Paths& inputs) {
  const std::filesystem::path raw = raw_file_of(output.path);
  const std::string name = raw.filename().string();
  if (printable(name) != name || json_string(name) != name || name.starts_with(' ') ||
      name.find('\\') != std::string::npos) {
    throw InputError(
        fmt::format("the header {} must name its file of voxels, and cannot hold a name with a control character, "
                    "a backslash, a blank at its start or bytes that are not UTF-8; choose another name",
                    printable(output.path.string())));
  }
  for (const std::filesystem::path& input : inputs) {
    if (same_file(raw, input)) throw_would_destroy(output.path, input);
  }
  if (!output.preview.empty() && same_file(raw, output.preview)) {
    throw InputError(fmt::format("{} keeps its voxels in {}; give the preview another name", output.path.string(),
                                 raw.string()));
  }
  std::error_code ignored;
  const bool raw_exists = std::filesystem::exists(std::filesystem::symlink_status(raw, ignored));
  check_raw_has_no_other_header(output.path, raw, raw_exists);
  // A commit that ends between these two tests has put its header in place by the second.
  if (raw_exists && !is_in_commit(output.path, raw) && !header_refers_to(output.path, raw)) {
    throw InputError(
        format_message("{0} would keep its voxels in {1}, which exists and is no part of an earlier {0}, so even "
                       "`overwrite` does not replace it; remove it, or choose another name",
                       output.path.string(), raw.string()));
  }
}

PairedVolumeWriter::PairedVolumeWriter(const Grid& grid, const Output& output, const Paths& inputs)
    : PendingHeader(checked_pair_output(grid, output, inputs), raw_file_of(output.path), inputs),
      PlainVolumeWriter(data_output(), inputs, data_model(), partial_path(output.path)),
      grid_(grid),
      output_(output),
      inputs_(inputs) {}

void PairedVolumeWriter::lay_out(const VolumeHeader& header) { lay_out_after("", header); }

void PairedVolumeWriter::resume(const VolumeHeader& header, Index voxels_offset) {
  PlainVolumeWriter::resume(header, voxels_offset);
  header_ = header;
  reserve_header(2 * (std::ssize(json_ascii_line(header.settings)) + kSpareRecordBytes));
}

bool PairedVolumeWriter::replace_record(const VolumeHeader& header) {
  header_ = header;
  return true;
}

double PairedVolumeWriter::commit() {
  const std::string text = header_text(header_, raw_file_of(output_.path).filename().string());
  pending_.file().resize(header_.shape[0] * header_.slice_bytes());
  return commit_pair(text, pending_, [&] { check_raw_file(grid_, output_, inputs_); });
}

}  // namespace ctrecon
