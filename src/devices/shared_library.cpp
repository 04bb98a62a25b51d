#include "devices/shared_library.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <sstream>

#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

void* load_from_folders(const std::string& name, std::string_view folders) {
  std::istringstream list{std::string(folders)};
  for (std::string folder; std::getline(list, folder, ':');) {
    const std::filesystem::path file = std::filesystem::path(folder) / name;
    if (std::error_code ignored; folder.empty() || !std::filesystem::exists(file, ignored)) continue;
    void* const library = ::dlopen(file.c_str(), RTLD_LAZY);
    if (library == nullptr) throw DeviceError(::dlerror());
    return library;
  }
  return nullptr;
}

}  // namespace

void* load_shared_library(const std::string& name, std::string_view first_folders, std::string_view last_folders) {
  void* library = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) library = load_from_folders(name, first_folders);
  if (library == nullptr) library = ::dlopen(name.c_str(), RTLD_LAZY);
  if (library == nullptr) library = load_from_folders(name, last_folders);
  if (library == nullptr) throw DeviceError(name + " was not found");
  return library;
}

}  // namespace ctrecon
