#pragma once

#include <fmt/core.h>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/run.hpp"
#include "devices/array_streams.hpp"

namespace ctrecon {

/// The shape of one item of an array, and the words with which messages name that array.
struct BatchItem {
  Shape shape;
  const char* what;
};

/// Throws InputError unless the two arrays hold `batch` items each along their first axis, and lie apart.
inline void check_batch(Index batch, ConstArrayView input, const BatchItem& input_item, ConstArrayView output,
                        const BatchItem& output_item) {
  if (batch < 1 || batch > kMaxSide)
    throw InputError(fmt::format("the batch has {} items, but must have 1 to {}", batch, kMaxSide));
  for (const auto& [array, item] : {std::pair(input, input_item), std::pair(output, output_item)})
    check_array(array, {batch * item.shape[0], item.shape[1], item.shape[2]}, item.what);
  check_apart(input, output);
}

/// Returns one of the `batch` items that an array holds along its first axis.
template <class ArrayViewType>
ArrayViewType item_of(const ArrayViewType& array, Index item, Index batch) {
  return array.slab(item * (array.shape[0] / batch), array.shape[0] / batch);
}

/// Returns a callback that passes on the progress of one item as that of the whole batch. It is empty if
/// `on_progress` is, and refers to it.
inline ProgressCallback progress_of_item(const ProgressCallback& on_progress, Index item, Index batch) {
  if (!on_progress) return {};
  return [&on_progress, item, batch](double fraction) {
    return on_progress((static_cast<double>(item) + fraction) / static_cast<double>(batch));
  };
}

}  // namespace ctrecon
