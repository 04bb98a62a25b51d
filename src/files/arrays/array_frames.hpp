#pragma once

#include "files/arrays/array_layout.hpp"
#include "files/frames.hpp"

namespace ctrecon {

/// Opens an array as frames, which have the type layout.element.sample_type() in the host's byte order. `label`
/// names the array in messages, and is usually the path of its header. Throws InputError if a file is missing, or
/// if its size does not fit the layout. Frames::files() lists only the files that hold samples.
SharedFrames open_array(const ArrayLayout& layout, const std::string& label);

/// Works as open_array() does, and joins the frames of several arrays. `names` has the path of each array's header.
/// The arrays must agree in their rows, columns and type. With `are_even` they must also have as many frames as the
/// first, except that the last may have fewer.
SharedFrames open_arrays(const std::vector<ArrayLayout>& layouts, const std::vector<std::filesystem::path>& names,
                         std::string label, bool are_even);

}  // namespace ctrecon
