#include "files/hdf5/reader.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/hdf5/failures.hpp"
#include "files/hdf5/integrity.hpp"
#include "files/hdf5/lzf_filter.hpp"
#include "files/posix_file.hpp"
#include "files/text_file.hpp"

namespace ctrecon::hdf5 {
namespace {

/// Returns the text of a dataset or an attribute with the given type and dataspace. `read(type, buffer)` does the
/// actual HDF5 read.
template <class Read>
std::string read_text(hid_t type, hid_t space, const std::string& label, Read read) {
  constexpr Index kMaxStrings = 32;
  const Index count = H5Sget_simple_extent_npoints(space);
  const auto width = static_cast<Index>(H5Tget_size(type));
  if (H5Tget_class(type) != H5T_STRING || count < 0 || count > kMaxStrings || width > kMiB) {
    throw InputError(fmt::format("{} must be a short text; store it as one string", label));
  }
  if (count == 0) return {};
  std::vector<std::string> strings;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    if (read(type, pointers.data()) < 0) throw_unreadable(label);
    for (char* pointer : pointers) {
      strings.emplace_back(pointer == nullptr ? "" : pointer);
      H5free_memory(pointer);
    }
  } else {
    std::string padded(count * width, '\0');
    if (read(type, padded.data()) < 0) throw_unreadable(label);
    for (Index i = 0; i < count; ++i) {
      const std::string one = padded.substr(i * width, width);
      strings.push_back(one.substr(0, one.find('\0')));
    }
  }
  return fmt::format("{}", fmt::join(strings, ":"));
}

/// Describes the target of a link for a message, such as "/frames in other.h5".
std::string link_target(hid_t file, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(file, name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) return "an object";
  std::vector<char> value(link.u.val_size + 1);
  H5Lget_val(file, name.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
  const char* other_file = nullptr;
  const char* object = nullptr;
  if (link.type == H5L_TYPE_EXTERNAL &&
      H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &other_file, &object) >= 0) {
    return fmt::format("{} in {}", object, other_file);
  }
  return value.data();
}

/// Adds to `seen` every file that external links pass through on the way to the object `name`.
void note_linked_files(hid_t file, const std::string& name, SeenFiles::element_type& seen) {
  const auto note_parent = [](const char* parent, const char*, const char*, const char*, unsigned*, hid_t,
                              void* files) -> herr_t {
    static_cast<SeenFiles::element_type*>(files)->emplace(parent);
    return 0;
  };
  const Handle access(H5Pcreate(H5P_LINK_ACCESS));
  H5Pset_elink_cb(access, note_parent, &seen);
  Name last{};
  if (H5Fget_name(Handle(H5Oopen(file, name.c_str(), access)), last.data(), last.size()) > 0)
    seen.emplace(last.data());
}

/// Throws InputError with the cause if the file that an external link leads to is there but cannot be opened.
void check_link_target(hid_t file, const std::string& name, const std::filesystem::path& holder) {
  std::filesystem::path target;
  const auto note_target = [](const char*, const char*, const char* linked, const char*, unsigned*, hid_t,
                              void* path) -> herr_t {
    *static_cast<std::filesystem::path*>(path) = linked;
    return 0;
  };
  const Handle links(H5Pcreate(H5P_LINK_ACCESS));
  H5Pset_elink_cb(links, note_target, &target);
  const Handle object(H5Oopen(file, name.c_str(), links));
  const Handle access(H5Fget_access_plist(file));
  for (const std::filesystem::path& place :
       {holder.parent_path() / target, holder.parent_path() / target.filename()}) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(place, ignored)) continue;
    if (!Handle(H5Fopen(place.c_str(), H5F_ACC_RDONLY, access)).valid()) throw_cannot_open(place.string());
  }
}

/// Returns false if the file system cannot lock the file. No writer can hold a lock there either, so nothing is
/// lost by reading without one.
bool has_locks(const PosixFile& file) {
  return ::flock(file.descriptor(), LOCK_SH | LOCK_NB) == 0 || errno == EWOULDBLOCK;
}

}  // namespace

Dataset::Dataset(Handle handle, std::string label, SeenFiles seen)
    : handle_(std::move(handle)), label_(std::move(label)), seen_(std::move(seen)) {
  const Lock lock;
  const Handle space(H5Dget_space(handle_));
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  if (rank < 0) throw_unreadable(label_);
  extents_.assign(extents.begin(), extents.begin() + rank);
}

std::string Dataset::extents_text() const {
  return extents_.empty() ? "a scalar" : fmt::format("{}", fmt::join(extents_, " x "));
}

std::string Dataset::type_text() const {
  const Lock lock;
  const Handle type(H5Dget_type(handle_));
  const H5T_class_t kind = H5Tget_class(type);
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) return "not numbers";
  const char* integer = kind == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int";
  return fmt::format("{}{}{}", H5Tget_order(type) == H5T_ORDER_BE ? "big-endian " : "",
                     kind == H5T_FLOAT ? "float" : integer, 8 * H5Tget_size(type));
}

std::string Dataset::units() const {
  const std::optional<std::string> usual = text_attribute("units");
  return std::string(trimmed(usual ? *usual : text_attribute("unit").value_or("")));
}

std::vector<double> Dataset::all_numbers() const {
  constexpr Index kMostNumbers = Index{1} << 24;
  const Lock lock;
  const Index count = H5Sget_simple_extent_npoints(Handle(H5Dget_space(handle_)));
  if (count < 1 || count > kMostNumbers) {
    throw InputError(fmt::format("{} is {}, but must hold 1 to 2^24 numbers", label_, extents_text()));
  }
  return numbers(count);
}

std::vector<double> Dataset::numbers(Index count) const {
  const Lock lock;
  const H5T_class_t kind = H5Tget_class(Handle(H5Dget_type(handle_)));
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) throw InputError(fmt::format("{} does not hold numbers", label_));
  if (const Index found = H5Sget_simple_extent_npoints(Handle(H5Dget_space(handle_))); found != count) {
    throw InputError(fmt::format("{} holds {} numbers, but must hold {}", label_, found, count));
  }
  for (const std::filesystem::path& file : check_written(*this).files) seen_->insert(file);
  std::vector<double> values(count);
  if (H5Dread(handle_, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) {
    throw_unreadable(label_);
  }
  return values;
}

std::string Dataset::text() const {
  const Lock lock;
  return read_text(Handle(H5Dget_type(handle_)), Handle(H5Dget_space(handle_)), label_,
                   [&](hid_t type, void* to) { return H5Dread(handle_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, to); });
}

std::optional<std::string> Dataset::text_attribute(const char* name) const {
  const Lock lock;
  if (H5Aexists(handle_, name) == 0) return std::nullopt;
  const std::string label = fmt::format("the attribute '{}' of {}", name, label_);
  const Handle attribute(H5Aopen(handle_, name, H5P_DEFAULT));
  if (!attribute.valid()) throw_unreadable(label);
  return read_text(Handle(H5Aget_type(attribute)), Handle(H5Aget_space(attribute)), label,
                   [&](hid_t type, void* to) { return H5Aread(attribute, type, to); });
}

std::vector<double> Dataset::number_attribute(const char* name, Index count) const {
  const Lock lock;
  if (H5Aexists(handle_, name) <= 0) return {};
  const Handle attribute(H5Aopen(handle_, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != count) return {};
  std::vector<double> values(count);
  if (H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) return {};
  return values;
}

std::string absolute_name(std::string_view name) {
  std::string absolute;
  for (const std::filesystem::path& part : std::filesystem::path(name).relative_path()) {
    if (!part.empty() && part != ".") absolute.append(1, '/').append(part.string());
  }
  return absolute.empty() ? "/" : absolute;
}

bool is_hdf5_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  const Lock lock;
#if H5_VERSION_GE(1, 12, 0)
  return H5Fis_accessible(path.c_str(), file_access(/*locking=*/false)) > 0;
#else
  return H5Fis_hdf5(path.c_str()) > 0;
#endif
}

Reader::Reader(std::filesystem::path path) : path_(std::move(path)) {
  const bool locking = has_locks(open_input(path_));
  open_file(file_access(locking));
}

Reader::Reader(std::filesystem::path path, const Dataset& virtual_dataset) : path_(std::move(path)) {
  open_input(path_);
  const Lock lock;
  open_file(Handle(H5Fget_access_plist(Handle(H5Iget_file_id(virtual_dataset.id())))));
}

void Reader::open_file(hid_t access) {
  const Lock lock;
  register_lzf_filter();
  file_ = std::make_shared<Handle>(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access));
  if (!file_->valid()) throw_cannot_open(path_.string());
}

std::vector<std::filesystem::path> Reader::files() const {
  const Lock lock;
  std::vector<std::filesystem::path> paths{path_};
  paths.insert(paths.end(), seen_->begin(), seen_->end());
  return paths;
}

bool Reader::has(const std::string& name) const {
  const Lock lock;
  // The path is checked one component at a time, because H5Lexists fails instead of returning false when a parent
  // group is missing.
  for (std::size_t end = 0; end != std::string::npos;) {
    end = name.find('/', end + 1);
    const std::string step = name.substr(0, end);
    const htri_t exists = H5Lexists(*file_, step.c_str(), H5P_DEFAULT);
    if (exists < 0) throw_unreadable(fmt::format("{} in {}", step, path_.string()));
    if (exists == 0) return false;
    if (H5Oexists_by_name(*file_, step.c_str(), H5P_DEFAULT) <= 0) {
      check_link_target(*file_, step, path_);
      throw InputError(fmt::format(
          "{} in {} is a link to {}, which is missing or damaged; restore it, or put that file beside this one",
          step, path_.string(), link_target(*file_, step)));
    }
  }
  note_linked_files(*file_, name, *seen_);
  return true;
}

bool Reader::has_images(const std::string& name) const {
  if (!has(name)) return false;
  const std::vector<Index> extents = open(name).extents();
  return std::ranges::count(extents, 0) == 0;
}

bool Reader::is_group(const std::string& name) const {
  const Lock lock;
  return Handle(H5Gopen2(*file_, absolute_name(name).c_str(), H5P_DEFAULT)).valid();
}

std::vector<std::string> Reader::members(const std::string& group) const {
  const Lock lock;
  std::vector<std::string> names;
  const auto keep = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* kept) -> herr_t {
    if (link->type != H5L_TYPE_SOFT) static_cast<std::vector<std::string>*>(kept)->emplace_back(name);
    return 0;
  };
  H5Literate_by_name(*file_, absolute_name(group).c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, keep, &names,
                     H5P_DEFAULT);
  return names;
}

Dataset Reader::open(const std::string& name, hid_t access) const {
  if (!has(name)) throw InputError(fmt::format("{} has no dataset {}", path_.string(), name));
  const Lock lock;
  std::string label = fmt::format("{} in {}", name, path_.string());
  Handle handle(H5Dopen2(*file_, name.c_str(), access));
  if (!handle.valid()) throw_unreadable(label);
  return {std::move(handle), std::move(label), seen_};
}

}  // namespace ctrecon::hdf5
