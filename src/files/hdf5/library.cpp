#include "files/hdf5/library.hpp"

#include <algorithm>

namespace ctrecon::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

Lock::Lock() : guard_(library_mutex()), silenced_(H5Eget_auto2(H5E_DEFAULT, &handler_, &handler_data_) >= 0) {
  if (silenced_) H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() {
  if (silenced_) H5Eset_auto2(H5E_DEFAULT, handler_, handler_data_);
}

Handle::~Handle() {
  if (!valid()) return;
  const Lock lock;
  H5Idec_ref(id_);
}

std::string last_error() {
  std::string reason = "no reason given";
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &reason);
  H5Eclear2(H5E_DEFAULT);
  std::replace(reason.begin(), reason.end(), '\n', ' ');
  return reason;
}

hid_t native_type(SampleType type) {
  switch (type) {
    case SampleType::uint8: return H5T_NATIVE_UINT8;
    case SampleType::uint16: return H5T_NATIVE_UINT16;
    case SampleType::int16: return H5T_NATIVE_INT16;
    case SampleType::uint32: return H5T_NATIVE_UINT32;
    case SampleType::int32: return H5T_NATIVE_INT32;
    case SampleType::float64: return H5T_NATIVE_DOUBLE;
    case SampleType::float32: return H5T_NATIVE_FLOAT;
  }
  __builtin_unreachable();
}

Handle file_access([[maybe_unused]] bool locking) {
  const Lock lock;
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_sec2(access);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  H5Pset_file_locking(access, locking, /*ignore_when_disabled=*/true);
#endif
  return access;
}

}  // namespace ctrecon::hdf5
