#include "volumes/header_notes.hpp"

#include <fmt/format.h>

#include <charconv>

#include "ctrecon/errors.hpp"
#include "ctrecon/version.hpp"
#include "files/text_file.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kProgramNote = "ctrecon_version";
constexpr std::string_view kUnitsNote = "ctrecon_values";
constexpr std::string_view kWindowNote = "ctrecon_window";
constexpr std::string_view kRotationNote = "ctrecon_rotation";

std::string record_note(Index line) { return fmt::format("ctrecon_settings_{:03}", line); }

/// Returns the record as one line of printable ASCII without an equals sign, so no part of it can pass for a field.
std::string spelled_record(const Json& record, RecordSpelling spelling) {
  std::string text;
  for (const char letter : json_ascii_line(record)) {
    if (spelling == RecordSpelling::hexadecimal) {
      text += fmt::format("{:02x}", static_cast<unsigned char>(letter));
    } else {
      text += letter == '=' ? "\\u003d" : std::string{letter};
    }
  }
  return text;
}

/// Returns an empty string if the text has other characters than hexadecimal digits.
std::string bytes_of_hexadecimal(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at + 2 <= text.size(); at += 2) {
    unsigned char byte = 0;
    const char* const pair = text.data() + at;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return {};
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

std::string note_lines(const VolumeHeader& header, RecordSpelling spelling) {
  std::string text = fmt::format("{} = {}\n", kProgramNote, version());
  // MetaIO takes the next line for the value of an empty field.
  if (*header.units != '\0') text += fmt::format("{} = {}\n", kUnitsNote, header.units);
  if (header.window) text += fmt::format("{} = {} {}\n", kWindowNote, header.window->low, header.window->high);
  if (header.rotated) text += fmt::format("{} = {}\n", kRotationNote, fmt::join(header.rotation, " "));
  const std::string record = spelled_record(header.settings, spelling);
  // The bars keep readers from trimming a blank or a colon at either end of a piece.
  for (const Range piece : cut({0, std::ssize(record)}, kMostNoteBytes)) {
    text += fmt::format("{} = |{}|\n", record_note(piece.begin / kMostNoteBytes),
                        std::string_view(record).substr(piece.begin, piece.size()));
  }
  return text;
}

HeaderNotes notes_in(const ArrayHeader::Texts& fields, RecordSpelling spelling, const std::string& name) {
  if (!fields.contains(kProgramNote)) return {};
  std::string record;
  for (Index line = 0;; ++line) {
    const std::string piece = value_of(fields, record_note(line));
    if (piece.size() < 2) break;
    record.append(piece, 1, piece.size() - 2);
  }
  return {.is_own = true,
          .units = value_of(fields, kUnitsNote),
          .window = window_in_field(value_of(fields, kWindowNote), name),
          .record = spelling == RecordSpelling::hexadecimal ? bytes_of_hexadecimal(record) : record,
          .rotation = rotation_in_field(value_of(fields, kRotationNote), name)};
}

std::string value_of(const ArrayHeader::Texts& fields, std::string_view key) {
  const auto field = fields.find(key);
  return field == fields.end() ? "" : field->second;
}

std::vector<double> numbers_in_field(std::string_view text, Index count, const std::string& what) {
  const std::vector<std::string_view> words = pieces_of(text, " \t");
  std::vector<double> numbers;
  for (const std::string_view word : words) {
    if (const std::optional<double> number = to_number(word)) numbers.push_back(*number);
  }
  if (std::ssize(words) != count || std::ssize(numbers) != count) {
    throw InputError(fmt::format("{} is '{}', but must be {} numbers; correct that, or copy the file again", what,
                                 excerpt(text), count));
  }
  return numbers;
}

std::optional<std::array<double, 3>> rotation_in_field(std::string_view text, const std::string& name) {
  if (text.empty()) return std::nullopt;
  const std::vector<double> angles = numbers_in_field(text, 3, "the rotation of " + name);
  return std::array{angles[0], angles[1], angles[2]};
}

std::optional<VoxelWindow> window_in_field(std::string_view text, const std::string& name) {
  if (text.empty()) return std::nullopt;
  const std::vector<double> ends = numbers_in_field(text, 2, "the window of " + name);
  if (!(ends[0] < ends[1]) || !std::isfinite(ends[1] - ends[0])) {
    throw InputError(fmt::format("the window of {} is '{}', but must rise; correct that, or copy the file again",
                                 name, excerpt(text)));
  }
  return VoxelWindow{ends[0], ends[1]};
}

}  // namespace ctrecon
