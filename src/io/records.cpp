#include "io/records.hpp"

#include <cstdlib>

#include "io/json.hpp"

namespace ctrecon {
namespace {

const char* name_of(Filter filter) {
  switch (filter) {
    case Filter::shepp_logan: return "shepp-logan";
    case Filter::cosine: return "cosine";
    case Filter::hamming: return "hamming";
    case Filter::hann: return "hann";
    case Filter::ram_lak: break;
  }
  return "ram-lak";
}

/// Null if the choice is left to the library.
Json device_list(const FdkOptions& options) {
  if (!options.devices.empty()) return options.devices;
  const char* const from_environment = std::getenv("CTRECON_DEVICES");
  return from_environment != nullptr ? Json(from_environment) : Json();
}

}  // namespace

std::string scan_record(const std::filesystem::path& path, const Shape& shape,
                        const std::vector<Setting>& settings) {
  std::error_code ignored;
  Json record = {{"file", std::filesystem::absolute(path, ignored).string()}, {"shape", shape}};
  for (const Setting& setting : settings) record[setting.name] = json_value(setting);
  return json_text(record);
}

std::string fdk_record(const std::string& scan, const Grid& grid, const FdkOptions& options) {
  return json_text({
      {"method", "fdk"},
      {"scan", Json::parse(scan)},
      {"volume", json_value(grid)},
      {"filter", name_of(options.filter)},
      {"cutoff", options.cutoff},
      {"mask", options.mask == Mask::fov ? "fov" : "none"},
      {"precision", options.precision == Precision::fast ? "fast" : "exact"},
      {"devices", device_list(options)},
      {"host_memory", options.host_memory > 0 ? Json(options.host_memory) : Json()},
  });
}

}  // namespace ctrecon
