#pragma once

#include "files/arrays/array_layout.hpp"
#include "files/frames.hpp"

namespace ctrecon {

/// Opens an array as frames, which have the type layout.element.sample_type() in the host's byte order. `label`
/// names the array in messages, and is usually the path of its header. Throws InputError if a file is missing, or
/// if its size does not fit the layout. Frames::files() lists only the files that hold samples.
SharedFrames open_array(ArrayLayout layout, std::string label);

}  // namespace ctrecon
