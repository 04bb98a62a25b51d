#pragma once

// The facts that ctrecon adds to a header of "key = value" lines, for which the format has no fields of its own.

#include <string>

#include "files/arrays/array_header.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// What ctrecon has noted in a volume's header.
struct HeaderNotes {
  /// This is false if another program wrote the header. The other members are then empty.
  bool is_own = false;
  std::string units{};
  std::optional<VoxelWindow> window{};
  /// The job's record, as JSON text.
  std::string record{};
  /// The very angles of a rotated grid. The header's directions give them only up to rounding and half turns.
  std::optional<std::array<double, 3>> rotation{};
};

/// How the job's record is spelled. Hexadecimal suits a format whose readers search whole lines for their keys,
/// because the record holds words such as "size".
enum class RecordSpelling { json, hexadecimal };

/// MetaIO reads at most 499 bytes of a value, and fails on the rest of a longer line.
inline constexpr Index kMostNoteBytes = 400;

/// Returns the lines that note the program, the units, the window, any rotation and the job's record. Each key
/// starts with "ctrecon_", and the record is cut into numbered lines of at most kMostNoteBytes.
std::string note_lines(const VolumeHeader& header, RecordSpelling spelling);

/// Reads what note_lines() wrote. `name` is the header's. Throws InputError if the window or the rotation is
/// damaged.
HeaderNotes notes_in(const ArrayHeader::Texts& fields, RecordSpelling spelling, const std::string& name);

/// Returns the value of a key, or an empty string if the key is missing.
std::string value_of(const ArrayHeader::Texts& fields, std::string_view key);

/// Parses `count` numbers with blanks between them. Throws InputError, which names the field as `what`.
std::vector<double> numbers_in_field(std::string_view text, Index count, const std::string& what);

/// Parses three angles, and returns nothing for an empty text. `name` is the header's.
std::optional<std::array<double, 3>> rotation_in_field(std::string_view text, const std::string& name);

/// Parses the two ends of a window, and returns nothing for an empty text. Throws InputError unless they rise.
std::optional<VoxelWindow> window_in_field(std::string_view text, const std::string& name);

}  // namespace ctrecon
