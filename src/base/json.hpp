#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ctrecon {

/// Objects keep the order of their keys. A job's identity hashes that order, so it is part of the file format.
using Json = nlohmann::ordered_json;

/// Parses text from a file, with the flags of Json::parse(). It leaves out values that are nested over 64 levels
/// deep, because copying and printing JSON recurse, and would overflow the stack.
template <class Text>
Json parse_stored_json(Text&& text, bool allow_exceptions = true, bool ignore_comments = false) {
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth <= 64; };
  return Json::parse(std::forward<Text>(text), is_shallow, allow_exceptions, ignore_comments);
}

/// Returns indented text. Bytes that are not UTF-8, as a file name may have, become U+FFFD.
inline std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

/// Returns one line of ASCII, in which line breaks and non-ASCII characters are escaped.
inline std::string json_ascii_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

/// Returns a JSON string that is unchanged by being written and read again. File names go through this function,
/// because JSON cannot hold bytes that are not UTF-8.
inline Json json_string(const std::string& bytes) { return Json::parse(json_text(bytes)); }

}  // namespace ctrecon
