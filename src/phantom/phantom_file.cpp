#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/simulate.hpp"
#include "files/posix_file.hpp"
#include "geometry/fan.hpp"
#include "phantom/head_json.hpp"
#include "phantom/line_integrals.hpp"

namespace ctrecon {
namespace {

using nlohmann::json;

constexpr Index kMaxFileBytes = 64 * kMiB;
constexpr int kMaxDepth = 8;

/// Throws InputError for an unknown key, so that a misspelt key is not silently ignored.
void check_keys(const json& object, const std::vector<std::string>& known, const std::string& where) {
  if (!object.is_object()) {
    throw InputError(fmt::format("{} must be a JSON object with the keys {}", where, fmt::join(known, ", ")));
  }
  for (const auto& item : object.items()) {
    if (std::find(known.begin(), known.end(), item.key()) == known.end()) {
      throw InputError(
          fmt::format("{} has the unknown key '{}'; the keys are {}", where, item.key(), fmt::join(known, ", ")));
    }
  }
}

Eigen::Vector3d vector_at(const json& object, const char* key, const std::string& where) {
  const json value = object.value(key, json());
  const auto is_number = [](const json& element) { return element.is_number(); };
  if (!value.is_array() || value.size() != 3 || !std::all_of(value.begin(), value.end(), is_number)) {
    throw InputError(fmt::format("{} needs \"{}\": [x, y, z], three numbers without quotes", where, key));
  }
  return {value[0].get<double>(), value[1].get<double>(), value[2].get<double>()};
}

Ellipsoid parse_ellipsoid(const json& object, const std::string& where) {
  check_keys(object, {"center", "semi_axes", "attenuation", "rotation", "name"}, where);
  Ellipsoid ellipsoid{vector_at(object, "center", where), vector_at(object, "semi_axes", where)};
  const json attenuation = object.value("attenuation", json());
  if (!attenuation.is_number()) {
    throw InputError(fmt::format("{} needs \"attenuation\": a number in 1/mm, without quotes", where));
  }
  ellipsoid.attenuation = attenuation.get<double>();
  if (object.contains("rotation")) ellipsoid.rotation = vector_at(object, "rotation", where);
  check_ellipsoid(ellipsoid, where);
  return ellipsoid;
}

json parse_json(const std::string& text, const std::string& name) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw InputError(fmt::format("{} is UTF-16; save it as UTF-8", name));
  }
  std::vector<std::set<std::string>> keys_by_depth(kMaxDepth + 2);
  const auto check = [&](int depth, json::parse_event_t event, const json& value) {
    if (depth > kMaxDepth) throw InputError(fmt::format("{} is nested too deeply to be a phantom", name));
    if (event == json::parse_event_t::object_start) keys_by_depth[depth + 1].clear();
    if (event == json::parse_event_t::key && !keys_by_depth[depth].insert(value.get<std::string>()).second) {
      throw InputError(fmt::format("{} has the key {} twice in one object; remove one", name, value.dump()));
    }
    return true;
  };
  try {
    return json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    // The message starts with a tag in brackets, which tells the user nothing.
    const std::string_view message = error.what();
    throw InputError(fmt::format("{} is not valid JSON in UTF-8:{}", name, message.substr(message.find(']') + 1)));
  }
}

}  // namespace

Phantom parse_phantom(const std::string& text, const std::string& name) {
  const json root = parse_json(text, name);
  check_keys(root, {"ellipsoids", "description"}, name);
  const json list = root.value("ellipsoids", json());
  if (!list.is_array() || list.empty()) {
    throw InputError(fmt::format("{} needs \"ellipsoids\": a list of at least one", name));
  }
  Phantom phantom;
  for (const json& object : list) {
    phantom.ellipsoids.push_back(
        parse_ellipsoid(object, fmt::format("ellipsoid {} of {}", phantom.ellipsoids.size(), name)));
  }
  return phantom;
}

Phantom read_phantom(const std::filesystem::path& path) {
  std::error_code error;
  const auto bytes = static_cast<Index>(std::filesystem::file_size(path, error));
  if (error) throw InputError(fmt::format("cannot open the phantom {}: {}", path.string(), error.message()));
  if (bytes > kMaxFileBytes) {
    throw InputError(fmt::format("{} is {}, but a phantom is a JSON file of at most {}", path.string(),
                                 format_bytes(bytes), format_bytes(kMaxFileBytes)));
  }
  std::string text(bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), bytes)) {
    const int code = errno;
    throw InputError(fmt::format("cannot read the phantom {}: {}", path.string(), system_message(code)));
  }
  return parse_phantom(text, path.string());
}

Phantom head_phantom(const Geometry& geometry) {
  constexpr double kFilledShare = 0.9;
  Phantom head = parse_phantom(kHeadJson, "head.json");
  // The first ellipsoid is centered on the origin and contains all the others.
  const double radius = head.ellipsoids.front().semi_axes.maxCoeff();
  const double scale = kFilledShare * Fan(geometry).wide_radius / radius;
  for (Ellipsoid& ellipsoid : head.ellipsoids) {
    ellipsoid.center *= scale;
    ellipsoid.semi_axes *= scale;
    ellipsoid.attenuation /= scale;
  }
  return head;
}

}  // namespace ctrecon
