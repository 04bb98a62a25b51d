#include "batch/name_patterns.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>

#include "ctrecon/errors.hpp"
#include "formats/location.hpp"

namespace ctrecon::cli {
namespace {

std::filesystem::path without_last_slash(std::filesystem::path path) {
  while (!path.has_filename() && path.has_relative_path()) path = path.parent_path();
  return path;
}

}  // namespace

std::vector<std::string> matches_of(const std::string& pattern, const std::filesystem::path& folder) {
  const std::string start = pattern.starts_with('/') ? "" : (folder / "").string();
  std::string escaped;
  for (const char letter : start) escaped += letter == '/' ? std::string{letter} : std::string{'\\', letter};
  glob_t found{};
  std::vector<std::string> names;
  if (::glob((escaped + pattern).c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    for (std::size_t i = 0; i < found.gl_pathc; ++i)
      names.push_back(std::string(found.gl_pathv[i]).substr(start.size()));
  }
  ::globfree(&found);
  std::ranges::sort(names);
  return names;
}

std::string filled_in(const std::string& pattern, const std::filesystem::path& input,
                      const std::filesystem::path& folder) {
  const std::string given = (folder / input).string();
  const std::size_t inside = given.size() - Location(given).file.string().size();
  const std::filesystem::path own = without_last_slash(input.string().substr(0, input.string().size() - inside));
  std::error_code ignored;
  const std::filesystem::path holder =
      std::filesystem::absolute(folder / own, ignored).lexically_normal().parent_path();
  const std::pair<std::string_view, std::string> parts[] = {
      {"{{", "{"},
      {"}}", "}"},
      {"{name}", own.filename()},
      {"{stem}", std::filesystem::is_directory(folder / own, ignored) ? own.filename() : own.stem()},
      {"{dir}", own.has_parent_path() ? own.parent_path() : "."},
      {"{parent}", holder.filename()}};
  std::string text;
  for (std::string_view rest = pattern; !rest.empty();) {
    const auto* const part =
        std::ranges::find_if(parts, [&](const auto& one) { return rest.starts_with(one.first); });
    if (part != std::end(parts)) {
      text += part->second;
      rest.remove_prefix(part->first.size());
    } else if (rest[0] == '{' || rest[0] == '}') {
      throw InputError(fmt::format(
          "'{}' may hold {{name}}, {{stem}}, {{dir}} and {{parent}}; write any other brace twice", pattern));
    } else {
      text += rest[0];
      rest.remove_prefix(1);
    }
  }
  return text;
}

std::filesystem::path canonical_path(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(whole, error);
  return without_last_slash(error ? whole.lexically_normal() : resolved);
}

}  // namespace ctrecon::cli
