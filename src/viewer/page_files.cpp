#include "viewer/page_files.hpp"

namespace ctrecon::viewer {

std::optional<Reply> page_file(std::string_view name) {
  // CMake makes this list from the folder page/.
  static const std::map<std::string_view, std::string_view> files{
#include "page_files.inc"
  };
  static const std::map<std::string_view, std::string> types{
      {".css", "text/css"}, {".html", "text/html"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
  const auto found = files.find(name);
  if (found == files.end()) return std::nullopt;
  return Reply{std::string(found->second), types.at(name.substr(name.rfind('.'))) + "; charset=utf-8"};
}

}  // namespace ctrecon::viewer
